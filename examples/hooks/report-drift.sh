#!/usr/bin/env bash
# Prints a line for each object that differs from its manifest, whenever the plan changes. It needs jq.
set -euo pipefail

if [[ ${1:-} == --config ]]; then
  echo '{"configVersion": "v1", "onPlan": true}'
  exit
fi

jq -r '
  [last.report.actions[] | select(.type | IN("Create", "Update", "Delete", "Error"))]
  | if length == 0 then "no drift"
    else .[] | "drift: \(.type) \(.kind) \(.namespace)/\(.name) \([.changes[]?.path] | join(", "))"
    end
' "$BINDING_CONTEXT_PATH"
