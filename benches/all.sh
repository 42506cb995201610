#!/usr/bin/env bash
# Reproduces docs/performance.md and docs/verification.md: all.sh [NAME...]. All of it takes about an hour on an idle machine.
# It needs Python 3.11, for `viewer` Node.js and Chromium, and for `verification` CalculiX. The peers are installed into temporary folders.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --release
binary=$PWD/target/release/stiffstep
python3 -m venv target/bench-tools
python=target/bench-tools/bin/python
$python -m pip install --quiet matplotlib numpy==2.4.6 meshio==5.3.5 scipy ipctk==1.6.1 mujoco==4.2.0 gmsh==4.15.2 pyelastica==1.0.0

measure() {
  case $1 in
    compare) $python benches/compare.py "$binary" 10 ;;
    quadratic) $python benches/quadratic.py "$binary" 6 ;;
    scale) $python benches/scale.py "$binary" results/scale.png ;;
    readers) $python benches/readers.py ;;
    force_kernel | strands) cargo bench --bench "$1" ;;
    python)
      $python -m pip install --quiet .
      step_call=$(cargo bench --no-run --bench step_call 2>&1 | grep -o 'target/.*step_call-[0-9a-f]*')
      $python benches/python_overhead.py "$binary" "$step_call" ;;
    viewer) npm install --silent && STIFFSTEP=$binary node benches/viewer.js ;;
    *) $python "benches/$1.py" "$binary" ;;
  esac
}

[ $# -gt 0 ] || set -- quadratic compare schemes auto scale force_kernel gradient readers inelastic contact pile crowd constraints shell strands rods design mesh_error python viewer verification
missed=()
for name; do
  echo "== $name"
  measure "$name" || missed+=("$name")
done
[ ${#missed[@]} = 0 ] || { echo "These failed, or missed their targets: ${missed[*]}"; exit 1; }
