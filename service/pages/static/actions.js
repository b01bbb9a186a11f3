// The forms. Each calls the API as any other client would, and shows its refusal as it comes.

import { UNREACHABLE, address, call, element, fetchPart, figure, refusal } from "./common.js";

const MOST_CLASSES_SHOWN = 6;

const filled = (form) => [...new FormData(form)].filter(([, v]) => typeof v === "string" && v);
const query = (form, more = {}) => new URLSearchParams([...filled(form), ...Object.entries(more)]);
const post = async (path, body) => (await call("POST", path, JSON.stringify(body))).json();
const show = (form, ...nodes) => form.querySelector("output").replaceChildren(...nodes);
const notes = (items) =>
  items.length ? element("ul", { className: "notes" }, ...items.map((n) => element("li", {}, n))) : "";

function parseObject(text, what) {
  try {
    const value = JSON.parse(text);
    if (value?.constructor === Object) return value;
  } catch (error) {
    throw new Error(`${what} is not JSON: ${error.message}`);
  }
  throw new Error(`${what} must be a JSON object, in braces.`);
}

// Unlike fetch, XMLHttpRequest reports how much has been sent.
function send(path, file, bar) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", address(path));
    request.upload.onprogress = ({ loaded, total }) =>
      loaded < total ? (bar.value = loaded / total) : bar.removeAttribute("value");
    request.onload = () =>
      request.status < 300
        ? resolve(JSON.parse(request.responseText))
        : reject(refusal(request.status, request.responseText));
    request.onerror = () => reject(new Error(UNREACHABLE));
    request.onloadend = () => (bar.hidden = true);
    bar.hidden = false;
    request.send(file);
  });
}

// Objects are merged and lists are joined, so that the box of JSON adds to what the form says.
function merged(own, more) {
  if (more === undefined) return own;
  if (Array.isArray(own) && Array.isArray(more)) return [...new Set([...own, ...more])];
  if (own?.constructor !== Object || more?.constructor !== Object) return more;
  return Object.fromEntries(Object.keys({ ...own, ...more }).map((k) => [k, merged(own[k], more[k])]));
}

function jobSpec(form) {
  const { label, name, weight, group, time, trace, ...given } = Object.fromEntries(filled(form));
  const features = JSON.parse(given.features);
  for (const { value, dataset } of form.querySelectorAll("[data-column]")) {
    if (value && dataset.column !== label) (features[value] ??= []).push(dataset.column);
  }
  if (trace) features.standardize = false;
  const own = { dataset: form.dataset.dataset, label, name, weight, features };
  if (given.solver !== "auto") own.solver = { name: given.solver };
  if (group || time) own.validation = { group, time };
  const spec = merged(own, parseObject(given.more ?? "{}", "The box of other fields"));
  if (!trace) return spec;
  if ((spec.solver ?? "auto") === "auto") throw new Error("To record updates, choose a solver.");
  const traced = (solver) => ({ ...(typeof solver === "string" ? { name: solver } : solver), trace: true });
  return { ...spec, solver: Array.isArray(spec.solver) ? spec.solver.map(traced) : traced(spec.solver) };
}

function rowOf(form) {
  if (form.elements.row) return parseObject(form.elements.row.value, "The row");
  const fields = [...form.querySelectorAll("[data-column]")];
  return Object.fromEntries(fields.map((field) => [field.dataset.column, field.value || null]));
}

function percent(share) {
  if (share > 0.999) return "over 99.9%";
  return share < 0.001 ? "under 0.1%" : `${(100 * share).toFixed(1)}%`;
}

function answerOf({ classes, labels: [label], probabilities: [shares], reasons: [reasons], notes: said }) {
  const ranked = classes.map((name, place) => [String(name), shares[place]]).sort((a, b) => b[1] - a[1]);
  const bars = ranked.slice(0, MOST_CLASSES_SHOWN).map(([name, share]) =>
    element("li", {}, element("span", {}, name), element("meter", { value: share }), percent(share)),
  );
  const why = reasons.map(({ column, value }) => {
    const shown = typeof value === "number" ? figure(value) : (value ?? "blank");
    return `${column} is ${shown.length > 60 ? `${shown.slice(0, 59)}…` : shown}`;
  });
  return [
    element("p", { className: "lead" }, "The answer is ", element("b", {}, String(label)), "."),
    element("ul", { className: "bars" }, ...bars),
    why.length ? element("p", {}, `Mostly because ${why.join(", ")}.`) : "",
    notes(said),
  ];
}

const actions = {
  async upload(form) {
    const [file] = form.elements.file.files;
    const path = `/datasets?${query(form, { name: file.name.slice(0, 255) })}`;
    const dataset = await send(path, file, form.querySelector("progress"));
    location.assign(`/pages/datasets/${dataset.id}`);
  },

  async train(form) {
    location.assign(`/pages/jobs/${(await post("/jobs", jobSpec(form))).id}`);
  },

  async predict(form) {
    const request = { model: form.dataset.model, rows: [rowOf(form)], include: ["reasons"] };
    show(form, ...answerOf(await post("/predict", request)));
  },

  async score(form) {
    const [file] = form.elements.file.files;
    const options = query(form, { model: form.dataset.model });
    const score = () => call("POST", `/predict?${options}`, file, { Accept: "text/csv" });
    const reply = await score().catch((error) => {
      // The page suggested that column, and the user may not have it.
      const { value, defaultValue } = form.elements.echo;
      if (value !== defaultValue || !error.message.startsWith("echo")) throw error;
      options.delete("echo");
      return score();
    });
    const download = `${file.name.replace(/(\.[a-z0-9]{1,7})+$/i, "")}-scored.csv`;
    const link = element("a", { href: URL.createObjectURL(await reply.blob()), download }, download);
    const said = JSON.parse(reply.headers.get("X-Halfspace-Notes") ?? "[]");
    show(form, element("p", {}, "Saved as ", link, "."), notes(said));
    link.click();
  },

  async name(form) {
    const [name, model] = [encodeURIComponent(form.elements.name.value), form.dataset.model];
    // Asked now, since the name may have been taken since this page was loaded.
    const present = await call("GET", `/names/${name}`).then(
      (reply) => reply.json(),
      (error) => (error.code === "name_not_found" ? { model } : Promise.reject(error)),
    );
    if (present.model !== model) {
      location.assign(`/pages/compare?a=${model}&b=${name}`);
      return;
    }
    await call("PUT", `/names/${name}`, JSON.stringify({ model }));
    location.assign(`/pages/names/${name}`);
  },

  async part(form) {
    show(form, ...(await fetchPart(`${form.getAttribute("action")}?${query(form)}`, "POST")));
  },

  async call({ dataset }) {
    if (dataset.confirm && !confirm(dataset.confirm)) return;
    await call(dataset.method, dataset.path, dataset.body);
    dataset.next ? location.assign(dataset.next) : location.reload();
  },
};

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.action) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.querySelector(".error")?.remove();
  form.querySelector("output")?.replaceChildren();
  form.ariaBusy = "true";
  try {
    await actions[form.dataset.action](form);
  } catch (error) {
    const message = element("p", { className: "error", role: "alert" }, error.message);
    (form.querySelector(".drop") ?? [...form.querySelectorAll("button")].at(-1)).after(message);
    const options = form.querySelector("[data-reading]");
    if (options && /\?[a-z]+=/.test(error.message)) options.open = true; // It names one of them.
  } finally {
    form.ariaBusy = "false";
  }
});

// A file is uploaded as soon as it is chosen, or dropped anywhere on the page.
document.addEventListener("change", ({ target }) => {
  if (target.matches(".drop input") && target.files.length) target.form.requestSubmit();
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    const input = document.querySelector(".drop input");
    if (!input || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    input.parentNode.classList.toggle("over", type === "dragover");
    if (type !== "drop") return;
    input.files = event.dataTransfer.files;
    input.form.requestSubmit();
  });
}
