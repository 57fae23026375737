"""`python -m glmkit` prints the worked example."""

import glmkit as gk

if __name__ == "__main__":
    formula = "CS ~ L(CS) + GDP"
    print(f'>>> df = gk.datasets.load("consumption")\n>>> df.regress("{formula}")\n')
    print(gk.regress(formula, gk.datasets.load("consumption")))
