import "./actions.js";
import "./live.js";
import "./stepper.js";
import { element, fetchPart } from "./common.js";

// Parts of a page that are slow to make.
for (const place of document.querySelectorAll("[data-part]")) {
  fetchPart(place.dataset.part).then(
    (nodes) => place.replaceChildren(...nodes),
    (error) => place.replaceChildren(element("p", { className: "error" }, error.message)),
  );
}

// A slider that shows one of several elements.
for (const slider of document.querySelectorAll("[data-slides]")) {
  const slides = document.querySelectorAll(slider.dataset.slides);
  const show = () => slides.forEach((slide, place) => (slide.hidden = place !== +slider.value));
  slider.addEventListener("input", show);
  addEventListener("pageshow", show); // The browser may have restored the slider.
}
