// A grammar, its trees, and its chart, which is uncovered in the order in which CYK fills it.

import { Stepper, byId, download, onEdit, post, probability, refresher } from "./common.js";

const TREES = 20;
const PLAY_MILLISECONDS = 7000;

export function startGrammar() {
  let reply, words, cells, timer;
  const result = byId("grammar-result");
  const tree = new Stepper(byId("tree-stepper"), "Tree", showTree);
  const cell = new Stepper(byId("cell-stepper"), "Cell", () => {
    pause();
    showCell();
  });

  // A row holds the cells that end at one place, the last place first.
  function cellsOfChart() {
    const found = [...byId("chart").querySelectorAll("tr")].slice(1).flatMap((row, place) => {
      const end = words.length - place;
      return [...row.querySelectorAll("td")].slice(0, end).map((box, start) => ({ box, start, end }));
    });
    for (const { box } of found) box.classList.toggle("empty", !box.querySelector("b"));
    return found.sort((a, b) => a.end - a.start - (b.end - b.start) || a.start - b.start);
  }

  function showCell() {
    const current = cells[cell.place];
    cells.forEach(({ box, start, end }, place) => {
      box.classList.toggle("waiting", place > cell.place);
      box.classList.toggle("current", place === cell.place);
      box.classList.toggle("source", place < cell.place && (start === current.start || end === current.end));
    });
    byId("cell-words").textContent = current ? words.slice(current.start, current.end).join(" ") : "";
  }

  function pause() {
    timer = clearInterval(timer);
    byId("play").textContent = "Play";
  }

  function play(milliseconds) {
    pause();
    if (cell.place >= cells.length - 1) cell.set(0);
    showCell();
    byId("play").textContent = "Pause";
    const wait = Math.max(40, Math.min(700, milliseconds / cells.length));
    timer = setInterval(() => {
      cell.set(cell.place + Math.ceil((cells.length * wait) / milliseconds - 0.01));
      showCell();
      if (cell.place >= cells.length - 1) pause();
    }, wait);
  }

  function showTree() {
    const shown = reply.trees[tree.place];
    byId("grammar-tree").innerHTML = shown?.svg ?? "";
    byId("save-tree").hidden = !shown;
    const count = { inf: "Infinitely many trees.", 1: "One tree.", null: "Too many trees to count." }[reply.count];
    const facts = shown ? [count ?? `${BigInt(reply.count).toLocaleString("en")} trees.`] : [reply.explanation];
    if (shown && shown.log_prob !== null && reply.log_prob !== null) {
      facts.push(`Probability: ${probability(shown.log_prob)} for this tree, ${probability(reply.log_prob)} for the sentence.`);
    }
    byId("verdict").textContent = facts.join(" ");
  }

  const parse = refresher(async () => {
    const [grammar, text, normalise] = [byId("rules").value, byId("words").value, byId("normalise").checked];
    byId("findings").textContent = reply ? "" : "Starting…";
    try {
      reply = await (await post("grammar", { grammar, text, normalise, k_best: TREES, pictures: true })).json();
    } finally {
      byId("findings").textContent = "";
    }
    words = reply.words;
    byId("findings").textContent = reply.findings.join("\n");
    byId("chart").innerHTML = reply.chart ?? "<p>This chart is too large to draw.</p>";
    cells = cellsOfChart();
    cell.set(0, cells.length);
    tree.set(0, reply.trees.length);
    showTree();
    result.hidden = false;
    play(matchMedia("(prefers-reduced-motion)").matches ? 1 : PLAY_MILLISECONDS / 4);
  }, byId("grammar-error"), result);

  byId("play").onclick = () => (timer ? pause() : play(PLAY_MILLISECONDS));
  byId("save-tree").onclick = () => download(new Blob([reply.trees[tree.place].svg]), "tree.svg");
  onEdit([byId("rules"), byId("words"), byId("normalise")], parse);
  parse();
}
