#!/bin/sh
# "Bought together" from one row per item of an order. Writes the folder bought_together.
set -e

python -m beam_pipelines.cooccur --input "$(dirname "$0")/data/orders.csv" \
  --context basket --id_column order_id --item_column item \
  --measures support,confidence,lift --min_pair_count 2 --top_k 3 \
  --output bought_together --overwrite

python -m beam_pipelines.show bought_together --term pasta --rank_by lift
