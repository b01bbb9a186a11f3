// While something on the page is still changing, fetch the page again and copy over what differs.
// Nodes that have not changed are left alone, and so keep their focus, selection and scrolling.

import { address, parsePage } from "./common.js";

const PAUSE = 700;
const PATIENCE = 5000;

const isSame = (a, b) => a.nodeName === b.nodeName && (a.id ?? "") === (b.id ?? "");
const isTheUsers = (node, name) => name === "open" && node.nodeName === "DETAILS";

function morph(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
    return;
  }
  if (shown.matches("form[data-action]") && shown.dataset.path === fresh.dataset.path) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (isTheUsers(shown, name) || value === shown.getAttribute(name)) continue;
    value === null ? shown.removeAttribute(name) : shown.setAttribute(name, value);
  }
  morphChildren(shown, fresh);
}

function morphChildren(shown, fresh) {
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  for (const node of [...shown.childNodes]) if (node.id && !ids.has(node.id)) node.remove();
  let next = shown.firstChild;
  for (const node of wanted) {
    const match = counterpart(node, next);
    if (!match) {
      shown.insertBefore(node, next);
      continue;
    }
    removeBetween(next, match);
    morph(match, node);
    next = match.nextSibling;
  }
  removeBetween(next, null);
}

// Look ahead: for an element with an id, to the end; for any other, up to the next id.
function counterpart(node, from) {
  for (let other = from; other; other = other.nextSibling) {
    if (isSame(other, node)) return other;
    if (node.nodeType !== Node.ELEMENT_NODE || (other.id && !node.id)) break;
  }
  return null;
}

function removeBetween(first, stop) {
  while (first !== stop) {
    const passed = first;
    first = first.nextSibling;
    passed.remove();
  }
}

function setOffline(isOffline) {
  document.body.classList.toggle("offline", isOffline);
  document.getElementById("offline").hidden = !isOffline;
}

async function refresh() {
  if (!document.querySelector("[data-live]")) return;
  if (!document.hidden) {
    try {
      const signal = AbortSignal.timeout(PATIENCE);
      const reply = await fetch(address(location.pathname + location.search), { signal });
      const fresh = parsePage(await reply.text()).querySelector("main");
      const isKnown = Boolean(fresh) && (reply.ok || reply.status === 404);
      if (isKnown) morphChildren(document.querySelector("main"), fresh);
      setOffline(!isKnown);
    } catch {
      setOffline(true);
    }
  }
  setTimeout(refresh, PAUSE);
}

setTimeout(refresh, PAUSE / 2);
