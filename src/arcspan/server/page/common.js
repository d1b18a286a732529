// What the tabs share.

export const byId = (id) => document.getElementById(id);

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export async function post(route, fields) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  const reply = await fetch(route, request).catch(() => {
    throw new Error("The server does not answer. Is arcspan serve still running?");
  });
  if (!reply.ok) throw new Error((await reply.json()).error);
  return reply;
}

// Returns a function that runs `work` and shows its error, if any. Calls made meanwhile become one more run,
// so fast typing never queues work on the server, and the last reply is for the last input.
export function refresher(work, errorBox, result) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      showError(errorBox, await work().then(() => null, (error) => error));
      result.classList.toggle("stale", !errorBox.hidden);
    }
    running = false;
  };
}

export function showError(box, error) {
  box.hidden = !error;
  box.textContent = error?.message ?? "";
}

export function onEdit(fields, act) {
  let timer;
  for (const field of fields) {
    field.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(act, 250);
    });
  }
}

// "‹ Tree 2 of 5 ›". `place` counts from 0, and `moved` is called when a button changes it.
export class Stepper {
  place = 0;
  count = 0;

  constructor(box, noun, moved) {
    this.noun = noun;
    this.label = element("output");
    [this.back, this.next] = [["‹", "Previous", -1], ["›", "Next", 1]].map(([sign, name, step]) => {
      const button = element("button", sign);
      button.ariaLabel = button.title = `${name} ${noun.toLowerCase()}`;
      button.onclick = () => {
        this.set(this.place + step);
        moved();
      };
      return button;
    });
    box.className = "stepper";
    box.append(this.back, this.label, this.next);
  }

  set(place, count = this.count) {
    this.count = count;
    this.place = Math.max(0, Math.min(place, count - 1));
    this.label.textContent = count ? `${this.noun} ${this.place + 1} of ${count}` : `No ${this.noun.toLowerCase()}`;
    this.back.disabled = this.place === 0;
    this.next.disabled = this.place >= count - 1;
  }
}

export function probability(logProb) {
  return logProb < -700 ? `exp(${logProb.toFixed(1)})` : String(Number(Math.exp(logProb).toPrecision(3)));
}

export function download(blob, name) {
  const link = element("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
