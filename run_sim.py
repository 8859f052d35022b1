"""`python run_sim.py SCENARIO` is `gnn-sim run SCENARIO`. It takes the other commands too."""

from sim.cli import main

if __name__ == "__main__":
    main(default_command="run")
