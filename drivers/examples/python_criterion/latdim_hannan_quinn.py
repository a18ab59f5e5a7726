import math

import latdim


@latdim.describe_criterion(per_nat=2)
def score_candidate(candidate: latdim.FittedCandidate) -> float:
    """Hannan and Quinn's information criterion"""
    penalty = 2 * math.log(math.log(candidate.steps))
    return -2 * candidate.log_likelihood + penalty * candidate.parameters
