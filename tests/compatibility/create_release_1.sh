#!/usr/bin/env bash
# Writes the fixtures of format version 1 into release_1/. Run it with commit 6332727 installed, never with a
# later one: the fixtures stand for what users stored with that release. All ink is synthetic.
set -euo pipefail
fixtures=$(cd "$(dirname "$0")" && pwd)/release_1
mkdir -p "$fixtures" /tmp/release_1
cd /tmp/release_1

python - <<'PYTHON'
from pathlib import Path

from sketchrec.synthetic.corpus import write_corpus

write_corpus(Path("training"), 4, 3, seed=101)
write_corpus(Path("test"), 4, 3, seed=102)
manifest = write_corpus(Path("small"), 2, 2, seed=103)
manifest.write_text(manifest.read_text().replace("fold_count = 3", '[split]\ntest = "writer-01/*"'))
PYTHON

luigi --module pipeline IngestCorpus --corpus test/synthetic.toml --output-directory tables
for method in bullseye zernike structural fusion window grouping; do
    luigi --module pipeline TrainModel --corpus training/synthetic.toml --method $method \
        --model-path "$fixtures/$method.model"
    luigi --module pipeline RecognizeCorpus --corpus tables --model-path "$fixtures/$method.model" \
        --output-directory $method
    case $method in
        window | grouping) table=detections ;;
        *) table=classifications ;;
    esac
    cp -L $method/$table.parquet "$fixtures/$method.parquet"
done

luigi --module pipeline FullEvaluation --corpus small/synthetic.toml --methods zernike,grouping \
    --example-counts 1 --affinities-width 16 --affinities-layer-count 2 --shapes-hidden-sizes 16 \
    --artifact-directory artifacts --output-directory result
sketchrec export result --method grouping --format csv --output "$fixtures/export.csv"

tar --owner 0 --group 0 --numeric-owner -cJf "$fixtures/tables.tar.xz" tables
tar --owner 0 --group 0 --numeric-owner -cJf "$fixtures/result.tar.xz" result artifacts small
