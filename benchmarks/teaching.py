"""How well `teach` does from a few examples or a name, what corrections bring, and what it costs in time.

Every F1 is the TAC overlap score for type, on whole dev documents, at the model's own threshold. Those that need
examples are means over several random draws.
"""

import csv
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from common import data_parser, print_hardware
from experiments import casie

import eventnugget
from eventnugget import Detector, Document, Nugget
from eventnugget.ontology import TAC_TYPES
from eventnugget.scoring.comparison import TYPE
from eventnugget.text.segmentation import sentences

WITHHELD = Path(__file__).parent.parent / "recipes" / "withheld-types.txt"
CURVE = (0, 1, 5, 20, 100)
CORRECTIONS = 30
SPEED_ROUNDS = 3
DUEE_IN_ENGLISH = {
    "竞赛行为-胜负": "win or defeat",
    "产品行为-发布": "product launch",
    "人生-死亡": "death",
    "组织关系-辞/离职": "resignation",
    "司法行为-拘捕": "arrest",
    "组织行为-开幕": "opening ceremony",
    "竞赛行为-夺冠": "championship win",
    "灾害/意外-车祸": "road accident",
    "组织关系-加盟": "joining",
    "人生-离婚": "divorce",
    "人生-结婚": "marriage",
    "司法行为-罚款": "fine",
    "司法行为-约谈": "summons for questioning",
    "产品行为-获奖": "award",
    "竞赛行为-晋级": "qualification",
    "财经/交易-涨停": "share price rise",
    "灾害/意外-地震": "earthquake",
    "灾害/意外-袭击": "attack",
    "司法行为-入狱": "imprisonment",
    "财经/交易-出售/收购": "sale or acquisition",
}
"""Its 20 commonest types."""


class Task(NamedTuple):
    """Types to teach. A document of `dev` that an example is drawn from is left out of the scoring."""

    types: list[str]
    pool: list[Document]
    dev: list[Document]


class Outcome(NamedTuple):
    detector: Detector
    gold: list[Document]
    found: list[Document]
    seconds: float

    def without(self, ids: set[str]) -> "Outcome":
        gold, found = ([d for d in side if d.id not in ids] for side in (self.gold, self.found))
        return self._replace(gold=gold, found=found)

    @property
    def f1(self) -> float:
        return eventnugget.score(self.gold, self.found).micro[TYPE].f1 or 0.0


class Calibration(NamedTuple):
    mean_score: float
    share_right: float
    error: float


class Benchmark:
    def __init__(self, data: Path, model: str | None, draws: int, work: Path) -> None:
        self.data, self.default, self.draws, self.work = data, eventnugget.load(model), draws, work
        self.english = Detector(self.default.models.fixed_to("en"))

    def read(self, name: str) -> list[Document]:
        return list(eventnugget.read(self.data / "corpora" / f"{name}.jsonl"))

    @cached_property
    def open_events(self) -> Task:
        dev = self.read("open-events/dev")
        return Task(commonest_types(dev), self.read("open-events/train"), dev)

    @cached_property
    def casie(self) -> Task:
        train, dev, _ = casie(self.data)
        return Task(commonest_types(dev), train, dev)

    @cached_property
    def maven(self) -> Task:
        dev = self.read("maven-fewshot/dev")
        return Task(commonest_types(dev), dev, dev)

    def taught(self, task: Task, count: int, seed: int, base: Detector | None = None) -> Outcome:
        """Write a table with `count` examples of each type, teach it, and read the dev documents with the result."""
        rng, rows, used = random.Random(seed), [], set()
        for name in task.types:
            mentions = [(document, n) for document in task.pool for n in document.nuggets if n.type == name]
            drawn = rng.sample(mentions, min(count, len(mentions)))
            rows += [(name, bracketed(*mention)) for mention in drawn] or [(name, "")]
            used |= {document.id for document, _ in drawn if task.pool is task.dev}
        table = self.work / "examples.csv"
        with table.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("type", "example"), *rows])
        started = time.process_time()
        detector = eventnugget.teach(eventnugget.read(table), self.work / "model", base=base or self.english, only=True)
        seconds = time.process_time() - started
        return outcome(detector, [document for document in task.dev if document.id not in used], task.types, seconds)

    def drawn(self, task: Task, count: int, base: Detector | None = None) -> list[Outcome]:
        return [self.taught(task, count, seed, base) for seed in range(self.draws if count else 1)]

    def table(self) -> None:
        groups = (group.splitlines() for group in WITHHELD.read_text().split("\n\n"))
        withheld = [names[0] for names in groups if not names[0].startswith("#")]
        tasks = {
            "open-events, 20 commonest open types": self.open_events,
            "open-events, types withheld from training": self.open_events._replace(types=withheld),
            "maven-fewshot": self.maven,
            "casie": self.casie,
        }
        print("\n| Types | Five examples | Names alone | Mean score | Share right | Calibration error | CPU seconds |")
        for name, task in tasks.items():
            five, (alone,) = self.drawn(task, 5), self.drawn(task, 0)
            figures = " | ".join([f"{mean_f1(five):.1f}", f"{alone.f1:.1f}", *(f"{x:.2f}" for x in calibration(five))])
            print(f"| {name} | {figures} | {fmean(each.seconds for each in five):.1f} |", flush=True)

    def curve(self) -> None:
        figures = (f"{count}: {mean_f1(self.drawn(self.casie, count)):.1f}" for count in CURVE)
        print("\nCASIE, by examples a type:", ", ".join(figures))

    def corrections(self) -> None:
        """Correct the table of dev, and score dev again: all of it, and the documents that nobody looked at."""
        print(
            f"\n| {CORRECTIONS} corrections | All of dev, before | after | Unread documents, before | after |", end=" "
        )
        print("Their calibration error, before | after |")
        built_in = self.open_events._replace(types=list(TAC_TYPES))
        untaught = outcome(self.english, built_in.dev, built_in.types)
        tasks = {"casie": self.casie, "open-events": self.open_events, "maven-fewshot": self.maven}
        for name, task in (tasks | {"built-in types": built_in}).items():
            rounds = []
            for seed in range(self.draws):
                before = untaught if task is built_in else self.taught(task, 5, seed)
                table, read = self.corrected_table(before, random.Random(seed))
                taught = eventnugget.teach(eventnugget.read(table), self.work / "corrected", base=before.detector)
                after = outcome(taught, before.gold, task.types)
                rounds.append((before, after, before.without(read), after.without(read)))
            columns = list(map(list, zip(*rounds, strict=True)))
            errors = (f"{calibration(column).error:.2f} |" for column in columns[2:])
            print(f"| {name} |", *(f"{mean_f1(column):.1f} |" for column in columns), *errors, flush=True)

    def corrected_table(self, results: Outcome, rng: random.Random) -> tuple[Path, set[str]]:
        """Go down `detect`'s table as an analyst would, as far as the last correction. Also say which ids that is."""
        table, gold = self.work / "found.csv", {document.id: document.nuggets for document in results.gold}
        eventnugget.write(rng.sample(results.found, len(results.found)), table)
        with table.open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["type"]]
        seen, corrected = [], 0
        for row in rows:
            start, end = int(row["start"]), int(row["end"])
            right = [n.type for n in gold[row["id"]] if n.start < end and start < n.end]
            corrected += row["type"] not in right
            seen.append(row if row["type"] in right else row | {"type": right[0] if right else ""})
            if corrected == CORRECTIONS:
                break
        with table.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(seen)
        return table, {row["id"] for row in seen}

    def duee(self) -> None:
        dev = self.read("duee/dev")
        english = [
            replace(d, nuggets=tuple(replace(n, type=DUEE_IN_ENGLISH.get(n.type, n.type)) for n in d.nuggets))
            for d in dev
        ]
        tasks = {
            "five Chinese examples": (Task(list(DUEE_IN_ENGLISH), dev, dev), 5),
            "Chinese names alone": (Task(list(DUEE_IN_ENGLISH), [], dev), 0),
            "English names alone": (Task(list(DUEE_IN_ENGLISH.values()), [], english), 0),
        }
        figures = (f"{name}: {mean_f1(self.drawn(*task, self.default)):.1f}" for name, task in tasks.items())
        print("\nduee, 20 commonest types;", "; ".join(figures))

    def speed(self) -> None:
        """Each round times both models, so that other work on the machine affects them alike."""
        text = self.read("tac-open/dev")
        print("\n| Taught types | Nuggets | The full job | Triggers only | (on tac-open dev, over those of the base)")
        rarer = self.open_events._replace(types=commonest_types(self.open_events.dev, 100)[-20:])
        tasks = {"20 rarer open types": rarer, "20 commonest open types": self.open_events}

        def nuggets(detector: Detector, triggers_only: bool = True) -> int:
            return sum(len(d.nuggets) for d in detector.pipe(text, triggers_only=triggers_only, workers=1))

        for name, task in tasks.items():
            self.taught(task._replace(dev=[]), 5, 0)
            examples = eventnugget.read(self.work / "examples.csv")
            taught = eventnugget.teach(examples, self.work / "both", base=self.english)
            ratios = [nuggets(taught) / nuggets(self.english)]
            for triggers_only in (False, True):
                runs = [partial(nuggets, detector, triggers_only) for detector in (taught, self.english)]
                ratios.append(median(seconds(runs[0]) / seconds(runs[1]) for _ in range(min(SPEED_ROUNDS, self.draws))))
            print(f"| {name} |", *(f"{ratio:.2f} |" for ratio in ratios), flush=True)


def commonest_types(documents: Iterable[Document], count: int = 20) -> list[str]:
    counts = Counter(n.type for document in documents for n in document.nuggets if n.type not in TAC_TYPES)
    return [name for name, _ in counts.most_common(count)]


def bracketed(document: Document, nugget: Nugget) -> str:
    """The sentence of a trigger, as a user would write it in a table of examples."""
    start, end = next(span for span in sentences(document.text) if span[1] > nugget.start)
    parts = document.text[start : nugget.start], nugget.text, document.text[nugget.end : end]
    return "{}[{}]{}".format(
        *(part.translate({ord(mark): f"\\{mark}" for mark in "[]【】\uff3b\uff3d"}) for part in parts)
    )


def outcome(detector: Detector, dev: list[Document], types: list[str], seconds: float = 0) -> Outcome:
    gold = [replace(document, nuggets=tuple(n for n in document.nuggets if n.type in types)) for document in dev]
    return Outcome(detector, gold, list(detector.pipe(dev, triggers_only=True, workers=1)), seconds)


def mean_f1(outcomes: list[Outcome]) -> float:
    return fmean(each.f1 for each in outcomes)


def calibration(outcomes: list[Outcome]) -> Calibration:
    """Compare scores with how often a nugget overlaps one of its type, as a whole and in bins of a tenth."""
    pairs = [
        (n.score, any(g.type == n.type and g.start < n.end and n.start < g.end for g in gold.nuggets))
        for each in outcomes
        for gold, found in zip(each.gold, each.found, strict=True)
        for n in found.nuggets
    ] or [(0, False)]
    gaps: Counter[int] = Counter()
    for score, is_right in pairs:
        gaps[int(score * 10)] += score - is_right
    scores, rights = zip(*pairs, strict=True)
    return Calibration(fmean(scores), fmean(rights), sum(map(abs, gaps.values())) / len(pairs))


def seconds(run: Callable[[], object]) -> float:
    started = time.process_time()
    run()
    return time.process_time() - started


def main() -> None:
    parts = ["table", "curve", "corrections", "duee", "speed"]
    parser = data_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--draws", type=int, default=5)
    given = parser.parse_args()
    print_hardware()
    with tempfile.TemporaryDirectory() as work:
        benchmark = Benchmark(given.data, given.model, given.draws, Path(work))
        for part in given.parts:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
