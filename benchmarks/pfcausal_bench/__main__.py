"""`python -m pfcausal_bench` is `pfcausal-bench`."""

from pfcausal_bench.cli import main

raise SystemExit(main())
