// Text in, both kinds of tree out. The server draws the pictures and escapes the words in them.

import { Stepper, byId, download, onEdit, post, probability, refresher, showError } from "./common.js";

export function startParse(kinds) {
  let sentences = []; // For each, its analyses from the best down.
  const [errorBox, result] = [byId("parse-error"), byId("result")];
  const shown = () => sentences[sentence.place][rank.place];

  const convert = (analyses, output, trees) =>
    post("convert", { text: analyses.map((one) => JSON.stringify(one)).join("\n"), format: "jsonl", output, trees });

  const draw = refresher(async () => {
    if (sentences.length) {
      const analysis = shown();
      const svgs = await Promise.all(kinds.map(async (kind) => (await convert([analysis], "svg", kind)).text()));
      kinds.forEach((kind, place) => (byId(kind).innerHTML = svgs[place]));
      byId("odds").textContent = `Probability ${probability(analysis.log_prob)}`;
    }
    result.hidden = !sentences.length;
  }, errorBox, result);

  function drawBest() {
    rank.set(0, sentences[sentence.place]?.length ?? 0);
    draw();
  }

  const sentence = new Stepper(byId("sentence-stepper"), "Sentence", drawBest);
  const rank = new Stepper(byId("rank-stepper"), "Tree", draw);

  const parse = refresher(async () => {
    const reply = await post("parse", {
      text: byId("text").value,
      format: byId("format").value,
      k_best: Number(byId("k").value) || 1,
      constituents: kinds.includes("constituents"),
      confidence: true,
    });
    const analyses = (await reply.json()).sentences;
    sentences = [];
    for (const analysis of analyses) {
      if (analysis.rank > 1) sentences.at(-1).push(analysis);
      else sentences.push([analysis]);
    }
    sentence.set(sentence.place, sentences.length);
    drawBest();
  }, errorBox, result);

  for (const button of byId("downloads").querySelectorAll("button")) {
    button.onclick = async () => {
      const chosen = { shown: [shown()], best: sentences.map((own) => own[0]), all: sentences.flat() };
      try {
        const reply = await convert(chosen[byId("scope").value], button.value);
        download(await reply.blob(), `trees.${button.dataset.suffix}`);
      } catch (error) {
        showError(errorBox, error);
      }
    };
  }
  for (const part of document.querySelectorAll("[data-kind]")) part.hidden = !kinds.includes(part.dataset.kind);
  onEdit([byId("text"), byId("k"), byId("format")], parse);
  parse();
}
