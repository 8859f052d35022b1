"""Says what a replay leaves out, so that nobody takes it for the whole run."""

from sim.reports.episode import RecordedEpisode


def notes(episode: RecordedEpisode, frames: int, messages: int | None) -> list[str]:
    """Gives sentences for a replay of so many `frames`, each of which has at most so many `messages` or else all."""
    summary = episode.result.summary
    recorded = len(episode.steps)
    nodes = episode.nouns[1]
    sentences = [f"This is episode {episode.number}."]
    if episode.positions.shape[2] == 3:
        sentences.append("It is seen from above.")
    if not episode.has_positions:
        sentences.append(f"The {nodes} have no positions, and are placed by their links.")
    if recorded < summary["steps"]:
        kept = f"{recorded:,} of the {summary['steps']:,} steps"
        sentences.append(f"The replay skips rounds: the record has {kept}, which output.record chooses.")
        if episode.messages.has_delays:
            sentences.append("The arrival of a message that was sent in a skipped step is not shown.")
    if frames < len(episode.rounds):
        shown = f"{frames:,} of the {len(episode.rounds):,} that were recorded"
        sentences.append(f"To keep this page small it skips rounds, and shows {shown}.")
    if len(episode.nodes) < summary["graph"]["nodes"]:
        kept = f"{len(episode.nodes):,} of the {summary['graph']['nodes']:,} {nodes}"
        sentences.append(f"The record has {kept}, and only the messages between those are shown.")
    if messages is not None:
        sentences.append(f"A round shows at most {messages:,} messages: those to the first {nodes}.")
    return sentences
