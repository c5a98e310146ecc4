// The filters and the search, which decide what the articles, the counts, the table and the timeline show.
const byId = id => document.getElementById(id);
const boxes = name => [...document.querySelectorAll(`aside input[name="${name}"]`)];
const unticked = name => new Set(boxes(name).filter(box => !box.checked).map(box => box.value));
const folded = text =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replace(/[‘’]/g, "'").replace(/\s+/g, " ").toLowerCase();
const hues = new Map(boxes("type").map(box => [box.value, box.parentElement.style.getPropertyValue("--hue")]));

// What only a filter or a search needs is gathered on first use, so that a long report opens quickly.
class Article {
  #events;
  #words;

  constructor(node) {
    this.node = node;
    this.id = node.querySelector("h2").textContent;
    this.text = node.querySelector(".text");
    this.incidents = JSON.parse(node.dataset.incidents ?? "[]");
    for (const each of this.incidents) Object.assign(each, { id: this.id, text: this.text, hue: hues.get(each.type) });
  }

  get words() {
    return (this.#words ??= folded(`${this.id} ${this.text.textContent}`));
  }

  // An outcome is one label or, where gold and the system disagree, both of theirs. It is shown and counted whole.
  get events() {
    return (this.#events ??= [...this.text.getElementsByClassName("event")].map(node => {
      const tags = [...node.getElementsByClassName("tag")].map(tag => {
        const [type, realis, score, verdict, outcome] = TAG_DATA.map(name => tag.getAttribute(name));
        return { node: tag, type, realis, score: Number(score ?? 1), verdict, outcome };
      });
      return { node, outcomes: [...groupedBy(tags, tag => tag.outcome ?? tag).values()] };
    }));
  }
}

const TAG_DATA = ["data-type", "data-realis", "data-score", "data-verdict", "data-outcome"];
const articles = [...document.querySelectorAll(".nugget-document")].map(node => new Article(node));
const allIncidents = articles.flatMap(article => article.incidents);
const table = byId("incidents") && new IncidentTable(byId("incidents"), allIncidents);
const everyDate = document.querySelector("#incidents summary button");
const timeline = table && new Timeline(byId("timeline"), allIncidents, (incidents, period) => {
  table.show(incidents, period);
  everyDate.hidden = false;
});

function showIncidents(incidents) {
  if (!table) return;
  table.show(incidents);
  timeline.show(incidents);
  everyDate.hidden = true;
}

function applyFilters() {
  const [types, realis, verdicts] = ["type", "realis", "verdict"].map(unticked);
  const least = Number(byId("confidence")?.value ?? 0);
  const query = folded(byId("search")?.value ?? "").trim();
  const isFiltered = least > 0 || types.size + realis.size + verdicts.size > 0;
  const hidesEmpty = byId("hide-empty")?.checked || (isFiltered && articles.length > 1);
  const typeCounts = new Map(), verdictCounts = new Map(), incidents = [];
  const count = (counts, key) => counts.set(key, (counts.get(key) ?? 0) + 1);

  // Each group of counts ignores its own boxes, so that it still tells what ticking one would show.
  function tally(tags) {
    const passing = tags.some(tag => tag.score < least) ? [] : tags.filter(tag => !realis.has(tag.realis));
    const hasType = passing.some(tag => !types.has(tag.type)), hasVerdict = !verdicts.has(tags[0].verdict);
    if (hasType) count(verdictCounts, tags[0].verdict);
    if (hasVerdict) for (const type of new Set(passing.map(tag => tag.type))) count(typeCounts, type);
    return hasType && hasVerdict;
  }

  let shown = 0, shownArticles = 0;
  for (const article of articles) {
    const isFound = !query || article.words.includes(query), before = shown;
    for (const { node, outcomes } of isFound ? article.events : []) {
      const beforeEvent = shown;
      for (const tags of outcomes) {
        const isShown = tally(tags);
        for (const tag of tags) tag.node.toggleAttribute("hidden", !isShown);
        shown += isShown;
      }
      node.classList.toggle("off", shown === beforeEvent);
    }
    article.node.toggleAttribute("hidden", !isFound || (hidesEmpty && shown === before));
    if (article.node.hidden) continue;
    shownArticles++;
    for (const each of article.incidents) {
      if (!types.has(each.type) && !realis.has(each.realis ?? "") && (each.score ?? 1) >= least) incidents.push(each);
    }
  }
  showCounts(typeCounts, verdictCounts);
  showIncidents(incidents);
  if (byId("least")) byId("least").textContent = least.toFixed(2);
  const isPartial = isFiltered || shownArticles < articles.length;
  byId("shown").textContent = isPartial ? `; showing ${number(shown)} in ${number(shownArticles)}` : "";
}

function showCounts(typeCounts, verdictCounts) {
  const most = Math.max(1, ...typeCounts.values());
  for (const box of boxes("type")) {
    const count = typeCounts.get(box.value) ?? 0;
    box.parentElement.querySelector(".count").textContent = number(count);
    box.parentElement.querySelector(".bar").style.width = `${(100 * count) / most}%`;
  }
  for (const box of boxes("verdict")) {
    box.parentElement.querySelector("b").textContent = number(verdictCounts.get(box.value) ?? 0);
  }
}

// On a narrow screen the filters stand above the text, and would push it out of sight.
const narrow = matchMedia("(max-width: 760px)");
const fold = () => byId("filters")?.toggleAttribute("open", !narrow.matches);
narrow.addEventListener("change", fold);
fold();

for (const controls of document.querySelectorAll("aside, .finder")) controls.addEventListener("input", applyFilters);
for (const button of document.querySelectorAll("aside button")) {
  button.addEventListener("click", () => {
    for (const box of boxes("type")) box.checked = button.value === "all";
    applyFilters();
  });
}
everyDate?.addEventListener("click", applyFilters);
document.querySelector("main").addEventListener("click", ({ target }) => {
  const trigger = target.closest(".event");
  if (trigger) table?.chooseAt(trigger);
});
showIncidents(allIncidents);
