"""Plan and run a study's attacks. An attack solves one cipher with one solver, model and order."""

import time
from collections.abc import Container, Iterator, Mapping
from itertools import batched, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.api.solve import solve
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.documents import cut, parse_document
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.model import LanguageModel
from decifra.search.budget import SearchBudget
from decifra.study.ciphers import StudyCipher
from decifra.study.split import create_rng, list_attacking_models
from decifra.study.store import Attack, AttackResult, StudyDesign
lazy from decifra.ciphers.thesis import run_thesis_solver
lazy from decifra.models.automaton_kernels import compute_code_costs

type ModelsByNameAndOrder = Mapping[tuple[str, int], LanguageModel]

# Under a second of work: enough to outweigh the cost of sending it, and little to lose in a crash.
_STEPS_PER_TASK = 15_000_000
_TYPICAL_THESIS_STEPS = 100_000_000  # of one attack by the thesis's solver, which has no budget


class AttackTask(NamedTuple):
    """The attacks on one cipher that a worker runs together."""

    cipher: StudyCipher
    attacks: tuple[Attack, ...]


def estimate_step_count(design: StudyDesign, attack: Attack) -> int:
    """Return about how many search steps `attack` takes."""
    return _TYPICAL_THESIS_STEPS if attack.solver == "thesis" else design.settings.max_steps


def plan_tasks(
    design: StudyDesign, ciphers: list[StudyCipher], completed_attacks: Container[Attack]
) -> Iterator[AttackTask]:
    """Yield the tasks for all attacks that are not in `completed_attacks`.

    Every cell's first cipher precedes any cell's second, so a partial study is an unbiased sample.
    """
    settings = design.settings
    cipher_indices = list(range(len(ciphers)))
    create_rng(settings, "plan").shuffle(cipher_indices)
    for cipher_index in sorted(cipher_indices, key=lambda index: ciphers[index].number):
        cipher = ciphers[cipher_index]
        model_names = list_attacking_models(settings, design.models, cipher.period)
        for solver in settings.solvers:
            attacks = [
                Attack(cipher_index, solver, model_name, order)
                for model_name, order in product(model_names, settings.orders)
            ]
            attacks_per_task = max(1, _STEPS_PER_TASK // estimate_step_count(design, attacks[0]))
            pending_attacks = (attack for attack in attacks if attack not in completed_attacks)
            for task_attacks in batched(pending_attacks, attacks_per_task, strict=False):
                yield AttackTask(cipher, task_attacks)


def run_task(
    models: ModelsByNameAndOrder, max_steps: int, task: AttackTask
) -> dict[Attack, AttackResult]:
    """Run the attacks of `task` on one core. `max_steps` is the budget of decifra's solver."""
    cipher = task.cipher
    document = parse_document(cipher.ciphertext)
    ciphertext = EncodedCiphertext.from_tokens(cut(document, "space").tokens)
    results = {}
    for attack in task.attacks:
        model = models[attack.model_name, attack.order]
        start_time = time.thread_time()
        if attack.solver == "thesis":
            budget = SearchBudget(jobs=1)
            key = run_thesis_solver(ciphertext, model, cipher.seed, budget)
            values = [key[symbol] for symbol in ciphertext.symbols.tolist()]
            step_count = budget.step_count
        else:
            solution = solve(
                document,
                family="substitution",
                model=model,
                boundary="space",
                letters_only=True,
                seed=cipher.seed,
                max_steps=max_steps,
                jobs=1,
            )
            values = [token.value for token in solution.tokens]
            step_count = solution.steps
        plaintext = "".join(value or "?" for value in values)
        correct_count = sum(
            actual == expected for actual, expected in zip(plaintext, cipher.plaintext, strict=True)
        )
        cost = compute_description_length(ciphertext, plaintext, model)
        cpu_seconds = time.thread_time() - start_time
        results[attack] = AttackResult(
            correct_count, round(cost, 4), step_count, round(cpu_seconds, 4)
        )
    return results


def compute_description_length(
    ciphertext: EncodedCiphertext, plaintext: str, model: LanguageModel
) -> float:
    """Return the cost of the candidate `plaintext` and of its homophone choices, in nats a token.

    It does not use the true plaintext, so the model with the lowest cost dates an unknown cipher.
    """
    letter_counts = np.bincount(model.alphabet.encode(plaintext))
    channel_cost = _sum_n_log_n(letter_counts) - _sum_n_log_n(ciphertext.token_counts)
    return (compute_text_cost(plaintext, model) + channel_cost) / len(plaintext)


def compute_text_cost(letters: str, model: LanguageModel) -> float:
    """Return the cost in nats of `letters`, which has no spaces, under a `model` of one order."""
    codes = model.alphabet.encode(letters)
    costs = np.empty(len(codes), np.int32)
    compute_code_costs(model.get_best_automaton(spaced=False), codes, costs)
    return int(costs.sum()) / COST_PER_NAT


def _sum_n_log_n(counts: NDArray[np.integer]) -> float:
    return float(counts @ np.log(np.maximum(counts, 1)))
