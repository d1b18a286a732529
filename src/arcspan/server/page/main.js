// The tabs. Each starts when it is first shown.

import { byId } from "./common.js";
import { startGrammar } from "./grammar.js";
import { startParse } from "./parse.js";
import { startReference } from "./reference.js";

const info = await (await fetch("info")).json();
const waiting = new Map([["parse", () => startParse(info.trees)], ["grammar", startGrammar], ["api", startReference]]);
const names = [...waiting.keys()];

function showTab() {
  const name = names.find((one) => location.hash === `#${one}`) ?? "parse";
  for (const tab of document.querySelectorAll("main")) tab.hidden = tab.dataset.tab !== name;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = String(link.hash === `#${name}`);
  waiting.get(name)?.();
  waiting.delete(name);
}

byId("about").textContent = `Model: ${info.model} · version ${info.version}`;
addEventListener("hashchange", showTab);
showTab();
