"""From labelled documents to the files of a maximum-entropy model."""

import json
import logging
import random

from eventnugget.detectors.manifest import Manifest
from eventnugget.detectors.maxent.features import FeatureExtractor, load_wordnet, read_brown, read_nomlex
from eventnugget.detectors.maxent.model import FEATURES_FILE, Classifier, MaxentModel
from eventnugget.detectors.maxent.settings import FEATURE_SETS, MaxentSettings
from eventnugget.detectors.model import TrainingJob
from eventnugget.detectors.papers import bio
from eventnugget.detectors.papers.gold import LabelledSentence, labelled_sentences
from eventnugget.detectors.papers.parsing import caching_parser

log = logging.getLogger(__name__)


def train(job: TrainingJob, settings: MaxentSettings) -> tuple[Manifest, dict[str, bytes]]:
    features = _feature_extractor(settings)
    with caching_parser(settings.pipeline, settings.parse_cache or job.state) as parser:
        sentences = labelled_sentences(job.train, parser, progress=job.progress)
        files = {FEATURES_FILE: json.dumps(vars(features)).encode()}
        files |= _train_tagger(sentences, features, settings).files("tags")

        stated = [(tokens, event) for tokens, events in sentences for event in events if event.realis]
        realis = [str(event.realis) for _, event in stated]
        if stated:
            log.info("Training the realis classifier on %d nuggets", len(stated))
            rows = (features.of_trigger(tokens, event.tokens) for tokens, event in stated)
            files |= Classifier.fit(rows, realis, settings).files("realis")

        manifest = Manifest(
            architecture=settings.architecture,
            language=None,
            types=sorted({event.type for sentence in sentences for event in sentence.events}),
            realis=sorted(set(realis)),
            threshold=0,
            settings={"pipeline": settings.pipeline},
        )
        record = settings.record() | {"features": features.sets}
        return MaxentModel(manifest, files, parser).scored(job, **record), files


def _feature_extractor(settings: MaxentSettings) -> FeatureExtractor:
    sets = settings.feature_sets
    states = (f"{name} ({title}) {'on' if name in sets else 'off'}" for name, title in FEATURE_SETS.items())
    log.info("Feature sets: %s", ", ".join(states))
    if "FS4" in sets:
        load_wordnet()
    brown = read_brown(settings.brown) if settings.brown and "FS2" in sets else {}
    nomlex = read_nomlex(settings.nomlex) if settings.nomlex and "FS3" in sets else {}
    return FeatureExtractor(sets, brown, nomlex)


def _train_tagger(
    sentences: list[LabelledSentence], features: FeatureExtractor, settings: MaxentSettings
) -> Classifier:
    """Fit the classifier of tags. A token with two types is an instance of each, so that no label is lost."""
    rng, labels, sampled = random.Random(settings.seed), [], []
    for tokens, events in sentences:
        tags = bio.encode(((event.tokens, event.type) for event in events), len(tokens), settings.tags)
        instances = [
            (position, tag)
            for position, of_token in enumerate(tags)
            for tag in of_token
            if tag != bio.OUTSIDE or rng.random() < settings.negative_share
        ]
        labels += [tag for _, tag in instances]
        sampled.append((tokens, [position for position, _ in instances]))
    log.info("Training the tagger on %d tokens, %d of them outside triggers", len(labels), labels.count(bio.OUTSIDE))
    rows = (row for tokens, positions in sampled for row in features.of_tokens(tokens, positions))
    return Classifier.fit(rows, labels, settings)
