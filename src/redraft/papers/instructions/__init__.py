"""Critics of instruction following: IFEval's 25 exact kinds, and requirements in words."""
