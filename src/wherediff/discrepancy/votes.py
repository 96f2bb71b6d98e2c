"""The vote of each row's nearest neighbours, for many resamples in one search.

Copies of a row become one point, which carries a ballot: how many of the copies each resample holds, and how many
of those are from y. A query adds up ballots, nearest first, until every resample has its voters.
"""

import numpy as np

from wherediff.neighbours import distinct_rows
from wherediff.neighbours.candidates import Candidates, Finder, exact
from wherediff.neighbours.sweep import doubt
from wherediff.plumbing.lanes import LANES, aligned, at_most, first_lane, load, plus, spread, store
from wherediff.plumbing.runtime import compiled, pieces, subroutine

#: Squared distances within this share of each other are tied, so that rescaling by 0.1 or 1 / 255 keeps ties.
TIE = 1e-9
#: A ballot has a lane for each resample's rows, then a lane for its rows from y.
_RESAMPLES = LANES // 2


def vote(points: np.ndarray, n_x: int, members: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """Return (B, n): the share of y among each row's `voters[b]` nearest members of resample b, ties included."""
    first, inverse = distinct_rows(points)
    copies = len(first) < len(points)
    distinct = points[first] if copies else points
    shares = np.empty((len(first), len(members)))  # a query's shares lie together, since they are written together
    for group in pieces(len(members), _RESAMPLES):
        _vote_together(distinct, inverse, n_x, members[group], voters[group], shares, group.start)
    return (shares[inverse] if copies else shares).T


def _vote_together(
    distinct: np.ndarray,
    inverse: np.ndarray,
    n_x: int,
    members: np.ndarray,
    voters: np.ndarray,
    shares: np.ndarray,
    first: int,
) -> None:
    ballots, ballot_of = _ballots(inverse, n_x, members)
    voting = ballots.max(axis=1)[ballot_of] > 0  # at 1:100, most rows are in no resample
    finder = Finder(distinct if voting.all() else distinct[voting], distinct)
    ballot_of = ballot_of[voting]
    quorum = np.full(LANES, np.nan, np.float32)
    quorum[: len(voters)] = voters
    unsettled = np.zeros(len(distinct), bool)

    def tally(batch: Candidates) -> None:
        scratch = np.empty(LANES, np.float32), np.empty(batch.lists.shape[1])
        _tally(
            batch,
            finder.points,
            finder.queries,
            finder.scale,
            ballots,
            ballot_of,
            quorum,
            *scratch,
            shares,
            first,
            unsettled,
        )

    # A guess at how many points hold enough members. The queries for which it falls short ask again.
    presence = np.count_nonzero(members, axis=1) / len(ballot_of)
    spare = 3 * np.sqrt(voters * np.maximum(1 - presence, 0)) + 2
    wanted, queries = int(np.max((voters + spare) / presence)) + 1, np.arange(len(distinct))
    while len(queries):
        finder.visit(wanted, tally, queries)
        wanted, queries = 2 * wanted, np.flatnonzero(unsettled)


def _ballots(inverse: np.ndarray, n_x: int, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a table of ballots, and each distinct row's place in it. Rows without copies share a few ballots."""
    signature = (np.arange(len(inverse)) >= n_x).astype(np.int64)
    for held in members:
        signature += signature + held
    kind = np.empty(inverse.max() + 1)
    kind[inverse] = np.where(np.bincount(inverse)[inverse] > 1, ~inverse, signature)
    examples, ballot_of = distinct_rows(kind[:, None])
    rows = np.flatnonzero(examples[ballot_of[inverse]] == inverse)
    place, in_y = ballot_of[inverse[rows]], rows >= n_x
    ballots = aligned((len(examples), LANES))
    ballots[:] = 0
    for resample, held in enumerate(members[:, rows]):
        ballots[:, resample] = np.bincount(place, held)
        ballots[:, _RESAMPLES + resample] = np.bincount(place, held & in_y)
    return ballots, ballot_of.astype(np.uint32)


@compiled
def _tally(
    batch: Candidates,
    points: np.ndarray,
    queries: np.ndarray,
    scale: float,
    ballots: np.ndarray,
    ballot_of: np.ndarray,
    quorum: np.ndarray,
    totals: np.ndarray,
    distances: np.ndarray,
    shares: np.ndarray,
    first: int,
    unsettled: np.ndarray,
) -> None:
    """Write the shares of each query whose candidates suffice, and mark the others."""
    lists = batch.lists
    for slot in range(len(lists)):
        query, count = batch.queries[slot], batch.counts[slot]
        waiting, at, measured = at_most(load(quorum, (0,)), np.inf), -1, 0
        store(totals, (0,), spread(0.0))
        while waiting:
            at, reached = _add_until_quorum(lists, slot, at + 1, count, ballots, ballot_of, quorum, waiting, totals)
            if not reached:
                break
            # Float32 cannot order the shell of candidates around this one. Mostly it is alone there.
            inner, outer = doubt(lists[slot, at].squared, batch.norms[slot], points.shape[1])
            if outer > batch.bounds[slot] and count < len(points):
                break
            start, stop = at, at + 1
            while start > 0 and lists[slot, start - 1].squared >= inner:
                start -= 1
            while stop < count and lists[slot, stop].squared <= outer:
                stop += 1
            if stop - start > 1:
                for other in range(max(start, measured), stop):
                    distances[other] = exact(points, lists[slot, other].row, queries, query, scale)
                measured = stop
            waiting ^= reached
            while reached:
                resample = first_lane(reached)
                reached &= reached - 1
                votes, for_y = np.float64(totals[resample]), np.float64(totals[_RESAMPLES + resample])
                if stop - start > 1:
                    for other in range(start, at + 1):
                        ballot = ballot_of[lists[slot, other].row]
                        votes, for_y = votes - ballots[ballot, resample], for_y - ballots[ballot, _RESAMPLES + resample]
                    shell, missing = lists[slot, start:stop], quorum[resample] - votes
                    more, more_y = _settle(shell, distances[start:stop], ballots, ballot_of, resample, missing)
                    votes, for_y = votes + more, for_y + more_y
                shares[query, first + resample] = for_y / votes
        unsettled[query] = waiting != 0


@subroutine
def _add_until_quorum(
    lists: np.ndarray,
    slot: int,
    start: int,
    stop: int,
    ballots: np.ndarray,
    ballot_of: np.ndarray,
    quorum: np.ndarray,
    waiting: int,
    totals: np.ndarray,
) -> tuple[int, int]:
    """Add ballots to `totals` until some waiting resamples have their voters. Return where, and the mask of which."""
    running, needed = load(totals, (0,)), load(quorum, (0,))
    while start + 8 <= stop:
        eight = spread(0.0)
        for step in range(8):
            eight = plus(eight, load(ballots, (ballot_of[lists[slot, np.uint32(start + step)].row], 0)))
        if at_most(needed, plus(running, eight)) & waiting:
            break
        running, start = plus(running, eight), start + 8
    for at in range(start, stop):
        running = plus(running, load(ballots, (ballot_of[lists[slot, at].row], 0)))
        if at_most(needed, running) & waiting:
            store(totals, (0,), running)
            return at, at_most(needed, running) & waiting
    return stop, 0


@subroutine
def _settle(
    shell: np.ndarray, distances: np.ndarray, ballots: np.ndarray, ballot_of: np.ndarray, resample: int, missing: float
) -> tuple[float, float]:
    """Return the votes, and those for y, of the nearest `missing` members of a shell and of their ties."""
    size, too_near, enough = len(shell), -1.0, np.inf
    for turn in range(size):
        trial = distances[turn * 2654435761 % size]  # in a scrambled order, only about log(size) trials are live
        if too_near < trial < enough:
            votes = 0.0
            for at in range(size):
                votes += ballots[ballot_of[shell[at].row], resample] * (distances[at] <= trial)
            too_near, enough = (too_near, trial) if votes >= missing else (trial, enough)
    votes = for_y = 0.0
    for at in range(size):
        if distances[at] <= enough * (1 + TIE):
            votes += ballots[ballot_of[shell[at].row], resample]
            for_y += ballots[ballot_of[shell[at].row], _RESAMPLES + resample]
    return votes, for_y
