"""The spaCy component against en_core_web_sm without entities: `nlp.pipe` over the same paragraphs, on one core.

python benchmarks/spacy_component.py DATA SPACY_MODEL [--model MODEL] [--words N] [--cpu-time]
"""

import argparse
import time
from pathlib import Path

import harness


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("spacy_model")
    options.add_argument("--model")
    options.add_argument("--words", type=int, default=100_000)
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--cpu-time", action="store_true", help="for a machine that is not quiet")
    args = options.parse_args()
    harness.restart_on_one_core()
    if args.cpu_time:
        time.perf_counter = time.process_time
    import spacy

    import arcspan

    paragraphs = harness.raw_paragraphs(args.data, args.words)
    pipelines = {"en_core_web_sm": harness.load_spacy(args.spacy_model, paragraphs[:100])}
    for name, config in {"component": {}, "component, storing trees": {"constituents": True}}.items():
        nlp = spacy.blank("en")
        nlp.add_pipe("arcspan", config={"model": args.model, **config})
        try:
            harness.spacy_words(nlp, paragraphs[:100])
            pipelines[name] = nlp
        except arcspan.OptionError as error:
            print(f"{name}: {error}")
    parser = arcspan.load(args.model)
    words = sum(len(doc.words) for doc in parser.pipe(paragraphs))
    works = {name: lambda nlp=nlp: harness.spacy_words(nlp, paragraphs) for name, nlp in pipelines.items()}
    works["the parser alone"] = lambda: sum(map(len, parser.pipe(paragraphs)))
    times = harness.best_seconds(works, args.rounds)
    for name, seconds in times.items():
        print(f"{name:26}{words / seconds:9,.0f} words a second{times['en_core_web_sm'] / seconds:7.2f}x")


if __name__ == "__main__":
    main()
