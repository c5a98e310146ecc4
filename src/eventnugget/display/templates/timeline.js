const DAY = 86_400_000;
const isoDate = day => new Date(day * DAY).toISOString().slice(0, 10);
const monthOf = day => 12 * new Date(day * DAY).getUTCFullYear() + new Date(day * DAY).getUTCMonth();

// Each scale numbers its periods, and gives a period's name. Days count from 1 January 1970, a Thursday.
const SCALES = [
  { unit: "day", period: day => day, name: isoDate },
  { unit: "week", period: day => Math.floor((day + 3) / 7), name: week => `week of ${isoDate(7 * week - 3)}` },
  { unit: "month", period: monthOf, name: n => `${Math.floor(n / 12)}-${String((n % 12) + 1).padStart(2, "0")}` },
  { unit: "year", period: day => Math.floor(monthOf(day) / 12), name: String },
  { unit: "decade", period: day => Math.floor(monthOf(day) / 120), name: decade => `${decade}0s` },
];

// A row of bars for each type. The axis is fixed by all the incidents, so that it holds still under the filters.
class Timeline {
  static MOST_PERIODS = 60;

  constructor(card, incidents, onChoice) {
    Object.assign(this, { card, onChoice });
    const days = Int32Array.from(incidents.filter(each => each.days), each => each.days[0]).sort();
    card.hidden = !days.length;
    if (card.hidden) return;
    // One mention of a war long ago must not squeeze the rest, so far dates share a bar at either end.
    const low = days[Math.floor(days.length / 4)], high = days.at(-1 - Math.floor(days.length / 4));
    const reach = Math.max(1.5 * (high - low), 31);
    const near = days.filter(day => low - reach <= day && day <= high + reach);
    const fits = ({ period }) => period(near.at(-1)) - period(near[0]) < Timeline.MOST_PERIODS;
    const { unit, period, name } = SCALES.find(fits) ?? SCALES.at(-1);
    const first = period(near[0]), last = period(near.at(-1));
    const start = first - (period(days[0]) < first), end = last + (period(days.at(-1)) > last);
    const barOf = day => Math.min(Math.max(period(day), start), end) - start;
    this.unit = unit;
    this.names = Array.from({ length: end - start + 1 }, (_, bar) => start + bar).map(at =>
      at < first ? `before ${name(first)}` : at > last ? `after ${name(last)}` : name(at),
    );
    // A date such as "2004" is not placed among days, as that would be a guess. A week may straddle two months.
    for (const incident of incidents.filter(each => each.days)) {
      const [from, to] = incident.days;
      if (barOf(from) === barOf(to) || (to - from < 7 && unit !== "day")) incident.bar = barOf((from + to) >> 1);
    }
  }

  show(incidents) {
    if (this.card.hidden) return;
    const placed = incidents.filter(incident => incident.bar !== undefined);
    const byType = [...groupedBy(placed, incident => incident.type).values()].sort((a, b) => b.length - a.length);
    const rows = byType.map(ofType => groupedBy(ofType, incident => incident.bar));
    const most = Math.max(...rows.map(bars => Math.max(...[...bars.values()].map(bar => bar.length))));
    const labels = [...new Set([0, this.names.length >> 1, -1].map(bar => this.names.at(bar)))].map(name => element("span", {}, name));
    const pane = this.card.querySelector(".rows");
    pane.style.setProperty("--periods", this.names.length);
    pane.replaceChildren(
      ...rows.map((bars, at) => this.row(byType[at][0], bars, most)),
      element("div", { className: "row axis" }, element("span"), element("div", {}, ...labels)),
    );
    const left = incidents.length - placed.length;
    this.card.querySelector(".note").textContent =
      `Incidents by ${this.unit}, at their own date or else their article's.` +
      (placed.length ? ` The tallest bar is ${number(most)}.` : "") +
      (left ? ` Left out, with no exact enough date: ${number(left)}.` : "");
  }

  row({ type, hue }, bars, most) {
    const periods = element("div", { className: "periods" });
    periods.style.setProperty("--hue", hue);
    for (const [at, incidents] of [...bars].sort(([a], [b]) => a - b)) {
      const bar = element("button", { title: `${type}, ${this.names[at]}: ${number(incidents.length)}` });
      bar.style.gridColumn = at + 1;
      bar.style.setProperty("--share", `${(90 * incidents.length) / most}%`);
      bar.addEventListener("click", () => {
        this.card.querySelector("[aria-pressed]")?.removeAttribute("aria-pressed");
        bar.ariaPressed = true;
        this.onChoice(incidents, ` of ${type}, ${this.names[at]}`);
      });
      periods.append(bar);
    }
    return element("div", { className: "row" }, element("span", {}, type), periods);
  }
}

function groupedBy(items, key) {
  const groups = new Map();
  for (const item of items) (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
  return groups;
}

