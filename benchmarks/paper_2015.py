"""The experiments of Wei, Korostil and Hachey (2015), on tac-open and CASIE."""

from collections import Counter
from dataclasses import replace
from itertools import product

from common import print_hardware
from experiments import Results, Splits, casie, main_corpus, paper_parser, print_end_to_end, print_table

from eventnugget import Document, MaxentSettings
from eventnugget.detectors.maxent.settings import FEATURE_SETS
from eventnugget.detectors.papers.gold import labelled_sentences
from eventnugget.detectors.papers.parsing import caching_parser


def unseen_triggers(splits: Splits, settings: MaxentSettings) -> dict[str, int]:
    """Section 2.1: how often training shows each reported trigger token, lower-cased, as a trigger."""

    def trigger_tokens(documents: list[Document]) -> list[str]:
        with caching_parser(settings.pipeline, settings.parse_cache) as parser:
            sentences = labelled_sentences(documents, parser)
        return [
            tokens[position].text.lower()
            for tokens, events in sentences
            for position in {position for event in events for position in event.tokens}
        ]

    seen = Counter(trigger_tokens(splits.train))
    counts = [seen[token] for token in trigger_tokens(splits.reported)]
    return {"tokens": len(counts), "unseen": counts.count(0), "rare": counts.count(1) + counts.count(2)}


def main() -> None:
    arguments = paper_parser(__doc__).parse_args()
    print_hardware()
    results, lexicons = Results(arguments.work / arguments.pipeline), arguments.data / "lexicons"
    corpora = {"main": main_corpus(arguments)} | ({} if arguments.corpus else {"casie": casie(arguments.data)})
    published = MaxentSettings(
        pipeline=arguments.pipeline,
        parse_cache=str(arguments.work),
        negative_share=0.1,
        brown=str(lexicons / "brown-3200.tsv"),
        nomlex=str(lexicons / "nomlex-2001.txt"),
    )

    def run(corpus: str = "main", metric: str = "overlap", **changes: object) -> dict[str, list[float]]:
        settings = replace(published, **changes)
        parts = [
            "maxent",
            corpus,
            "+".join(settings.feature_sets),
            settings.negative_share,
            settings.tags,
            settings.seed,
        ]
        name = "-".join(map(str, parts))
        return results.end_to_end(name, corpora[corpus], settings)[metric]

    cumulative = [tuple(FEATURE_SETS)[:count] for count in range(1, 5)] + [("FS1", "FS4")]
    print_end_to_end("Table 2", {"+".join(sets): run(features=sets) for sets in cumulative})
    print_end_to_end("Tags", {tags: run(tags=tags) for tags in ("BIO1", "BIO2")})
    print_end_to_end("Seeds", {seed: run(seed=seed) for seed in range(2)})
    if "casie" in corpora:
        rows = product((0.1, 1.0), ("overlap", "exact"))
        print_end_to_end("CASIE split1 test", {f"{s:.0%}, {m}": run("casie", m, negative_share=s) for s, m in rows})
    shares = (0.05, 0.1, 0.15, 1.0)
    print_end_to_end("Tables 3 and 4", {f"{share:.0%}": run(negative_share=share) for share in shares})

    def unseen(corpus: str) -> list[object]:
        row = results.row(f"unseen-{corpus}", lambda: unseen_triggers(corpora[corpus], published))
        return [corpus, row["tokens"], *(f"{row[key]} ({row[key] / row['tokens']:.1%})" for key in ("unseen", "rare"))]

    print_table("Section 2.1", ["Corpus", "Trigger tokens", "Unseen", "Seen once or twice"], map(unseen, corpora))


if __name__ == "__main__":
    main()
