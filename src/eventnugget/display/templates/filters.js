// Reads only attributes and sets only text and styles, so nothing from a document can become code.
const aside = document.querySelector("aside");
const boxes = name => [...aside.querySelectorAll(`input[name="${name}"]`)];
const excluded = name => new Set(boxes(name).filter(box => !box.checked).map(box => box.value));
const slider = document.getElementById("confidence");
const articles = [...document.querySelectorAll(".nugget-document")].map(element => ({
  element,
  events: [...element.querySelectorAll(".event")].map(event => ({
    event,
    tags: [...event.querySelectorAll(".tag")].map(tag => ({ tag, ...tag.dataset })),
  })),
}));

function applyFilters() {
  const [types, realis, verdicts] = ["type", "realis", "verdict"].map(excluded);
  const least = slider ? Number(slider.value) : 0;
  const isFiltered = least > 0 || types.size + realis.size + verdicts.size > 0;
  const counts = new Map();
  let shownTags = 0, shownDocuments = 0;
  for (const { element, events } of articles) {
    const before = shownTags;
    for (const { event, tags } of events) {
      let isOn = false;
      for (const each of tags) {
        // The chart ignores the type filter, so that it still tells what ticking a type would show.
        const passes = !realis.has(each.realis) && !verdicts.has(each.verdict) && Number(each.score ?? 1) >= least;
        if (passes) counts.set(each.type, (counts.get(each.type) ?? 0) + 1);
        const isShown = passes && !types.has(each.type);
        if (each.tag.hidden === isShown) each.tag.hidden = !isShown;
        shownTags += isShown;
        isOn ||= isShown;
      }
      event.classList.toggle("off", !isOn);
    }
    element.hidden = isFiltered && shownTags === before && articles.length > 1;
    shownDocuments += !element.hidden;
  }
  const most = Math.max(1, ...counts.values());
  for (const box of boxes("type")) {
    const count = counts.get(box.value) ?? 0;
    box.parentElement.querySelector(".count").textContent = count.toLocaleString("en");
    box.parentElement.querySelector(".bar").style.width = `${(100 * count) / most}%`;
  }
  if (slider) document.getElementById("least").textContent = least.toFixed(2);
  document.getElementById("shown").textContent = isFiltered
    ? `; showing ${shownTags.toLocaleString("en")} in ${shownDocuments.toLocaleString("en")}`
    : "";
}

// On a narrow screen the filters stand above the text, and would push it out of sight.
const narrow = matchMedia("(max-width: 760px)");
const fold = () => (aside.querySelector("details").open = !narrow.matches);
narrow.addEventListener("change", fold);
fold();

aside.addEventListener("input", applyFilters);
for (const button of aside.querySelectorAll("button")) {
  button.addEventListener("click", () => {
    for (const box of boxes("type")) box.checked = button.value === "all";
    applyFilters();
  });
}
