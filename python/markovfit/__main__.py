"""`python -m markovfit` is the command."""

from markovfit_command import main

if __name__ == "__main__":
    main()
