"""Explains the few words of a result that a newcomer cannot guess."""

import re

TERMS = {
    "central": "The same controller, computed in one place. On the same links it works on whole matrices, and "
    "must act as the distributed run does. On perfect links it shows what the faults cost.",
    "expert": "Another controller, which sees the whole world at once and sends no messages. No network could run it, "
    "so it is a yardstick and not a rival. It need not be optimal.",
    "significant": "The 95% interval of the difference leaves out 0. Differences are taken episode by episode "
    "where two runs have the same starts, and ± gives that interval.",
    "proven bound": "A limit on the change of the outputs that holds for these very link faults, whatever their size.",
    "paper's bound": "C L ε ‖x‖, of Gama, Bruna and Ribeiro, for L layers with integral-Lipschitz constant C. It is "
    "first order in the perturbation ε, so a large one may exceed it.",
}


def terms_in(text: str) -> dict[str, str]:
    """Gives the explanation of each term that the text uses."""
    return {term: meaning for term, meaning in TERMS.items() if re.search(rf"\b{term}(ly)?\b", text)}
