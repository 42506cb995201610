#!/usr/bin/env bash
# Makes the figures in this folder from the bundled experiments. Some show times, so keep the machine idle.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --release
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# Usage: keep COMMAND EXPERIMENT FIGURE...
keep() {
  target/release/stiffstep "$1" "experiments/$2.toml" --out "$scratch/$2"
  mkdir -p "results/$2"
  for figure in "${@:3}"; do
    [ "$figure" = video ] && kind=gif || kind=png
    cp "$scratch/$2/$figure.$kind" "results/$2/"
  done
}

keep run stability limits stability energy
keep run refinement limits
keep run convergence convergence
for experiment in precision-{beam,spin,impact} tolerances; do
  keep run "$experiment" cost
done
keep run long-run ledger
keep run advise advice
keep run overtake advice
keep run spectrum spectrum regions
keep run spun-spring energy
keep run ledger ledger
keep run solvers solvers
keep run vbd-sweeps solvers
keep run modes modes
keep run bimaterial probes
keep run response sweep
keep run pluck steps
keep check viscous-beam check
keep run side-by-side video
keep run frames contact-sheet
keep run scramble video
keep run bent-bars video
keep run plastic-loop loading
keep run plastic-stability limits
keep run notched-plate video
keep run brittle-ductile video
for experiment in {tet,cube,sphere,ellipsoid}-fall-{explicit,implicit} pile fold braid rollers shatter twisted-mat mangle compactor; do
  keep run "$experiment" video
done
keep run contact-stability limits
for experiment in thread thread-gains thread-springs; do
  keep run "$experiment" energy
done
keep run thread-at-rest speed
keep run pbd-stiffness sweep
keep run cloth-solvers solvers
keep run ensemble ensemble
for experiment in hair plectoneme curled-hair drape drape-barrier balloon flag tear; do
  keep run "$experiment" video
done
keep run shell-drape video
keep run shell-stability limits
keep run arm linkage
keep run four-bar linkage
keep run jansen linkage video
keep run jansen-fit paths error
keep run jansen-random paths error
keep run fit-beam paths
keep run fit-truss paths
keep train train-neo-hookean accuracy equilibria loss
benches/all.sh scale
npm install
STIFFSTEP=target/release/stiffstep node results/viewer/record.js
target/bench-tools/bin/python results/shrink.py
