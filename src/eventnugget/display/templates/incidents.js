// The scripts read only attributes and set only text and styles, so nothing from a document can become code.
const number = count => count.toLocaleString("en");

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// The table of incidents. It draws rows only as they are scrolled to, so their number does not matter.
class IncidentTable {
  static HEADINGS = {
    type: "Type", date: "Date", trigger: "Trigger", who: "Who", whom: "Whom", where: "Where", when: "When",
    details: "Details", realis: "Realis", id: "Article",
  };
  static ROWS_AT_A_TIME = 50;

  constructor(card, incidents) {
    this.card = card;
    this.body = card.querySelector("tbody");
    this.pane = card.querySelector(".rows");
    this.columns = Object.keys(IncidentTable.HEADINGS).filter(column => incidents.some(incident => incident[column]));
    const headings = this.columns.map(column => element("th", {}, IncidentTable.HEADINGS[column]));
    card.querySelector("thead").append(element("tr", {}, ...headings));
    this.pane.addEventListener("scroll", () => {
      if (this.pane.scrollTop + 2 * this.pane.clientHeight > this.pane.scrollHeight) this.drawMore();
    });
  }

  show(incidents, period = "") {
    this.incidents = incidents;
    this.card.querySelector(".note").textContent =
      `${number(incidents.length)}${period}. Choose a row to see it in the text.`;
    this.body.replaceChildren();
    this.pane.scrollTop = 0;
    this.drawMore();
  }

  drawMore() {
    const drawn = this.body.rows.length;
    for (const incident of this.incidents.slice(drawn, drawn + IncidentTable.ROWS_AT_A_TIME)) {
      const row = element("tr", { tabIndex: 0, ariaSelected: incident === this.chosen });
      for (const column of this.columns) {
        row.appendChild(element("td", { dir: "auto" }, incident[column] ?? "")).dataset.column = column;
      }
      row.title = `${incident.id}: ${incident.mentions} mention${incident.mentions > 1 ? "s" : ""}`;
      row.style.setProperty("--hue", incident.hue);
      row.addEventListener("click", () => this.choose(incident)?.scrollIntoView());
      row.addEventListener("keydown", event => {
        const target = { Enter: row, ArrowDown: row.nextSibling, ArrowUp: row.previousSibling }[event.key];
        if (!target) return;
        event.preventDefault();
        target.focus();
        target.click();
      });
      this.body.append(row);
    }
  }

  // Marks an incident in the table and in its text, and returns its first mention there.
  choose(incident) {
    if (this.chosen) unmark(this.chosen.text);
    this.chosen = incident;
    for (const row of this.body.rows) row.ariaSelected = this.incidents[row.sectionRowIndex] === incident;
    mark(incident.text, incident.spans);
    return incident.text.querySelector(".chosen.mention");
  }

  // A trigger can belong to several incidents, so each click on it takes the next.
  chooseAt(trigger) {
    const text = trigger.closest(".text"), before = new Range();
    before.setStart(text, 0);
    before.setEndBefore(trigger);
    const first = before.toString().length, last = first + trigger.textContent.length;
    const isHere = ([start, end, kind]) => kind === "mention" && start < last && first < end;
    const here = this.incidents.filter(incident => incident.text === text && incident.spans.some(isHere));
    if (here.length) this.choose(here[(here.indexOf(this.chosen) + 1) % here.length]);
  }
}

// Spans may overlap each other and the triggers, so the text is cut at every edge and each piece is wrapped alone.
function mark(text, spans) {
  const edges = [...new Set(spans.flatMap(([start, end]) => [start, end]))].sort((a, b) => a - b);
  const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT), pieces = [];
  let offset = 0, next = 0;
  while (walker.nextNode()) {
    const node = walker.currentNode;
    while (edges[next] <= offset) next++;
    if (edges[next] < offset + node.length) node.splitText(edges[next] - offset);
    pieces.push([node, offset, (offset += node.length)]);
  }
  for (const [node, first, last] of pieces) {
    const covering = spans.filter(([start, end]) => start <= first && last <= end);
    if (!covering.length) continue;
    const wrapper = element("span");
    wrapper.classList.add("chosen", ...covering.map(([, , kind]) => kind));
    const roles = new Set(covering.filter(([, end, , role]) => role && end === last).map(([, , , role]) => role));
    if (roles.size) wrapper.dataset.roles = [...roles].join(", ");
    node.replaceWith(wrapper);
    wrapper.append(node);
  }
}

function unmark(text) {
  for (const wrapper of text.querySelectorAll(".chosen")) wrapper.replaceWith(...wrapper.childNodes);
  text.normalize();
}

