"""A refused message blocks no other, and can always be sent again."""

from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from patentstream.alerts import refusals
from patentstream.alerts.events import Alert
from patentstream.alerts.outbox import Outbox, Progress, refill
from patentstream.alerts.webhook import PostResult
from tests.alerts_tools import event

ALERT = Alert.of("watch", event(), {}, datetime(2027, 1, 1, tzinfo=UTC))
DELIVERED, REFUSED = PostResult("delivered"), PostResult("refused")
FORBIDDEN = PostResult("failed", may_be_refusal=True)


class Receiver:
    """It is to get the even offsets of a topic, as messages 0, 1, 2 and so on."""

    def __init__(self, count):
        self.topic = [
            SimpleNamespace(
                offset=offset,
                timestamp=0,
                value=ALERT.model_copy(update={"key": str(offset // 2)}).model_dump_json().encode(),
                headers=[("webhook", b"other" if offset % 2 else b"ours")],
            )
            for offset in range(2 * count)
        ]
        self.got, self.saved, self.oldest = [], '{"offset": 0}', 0

    @property
    def runs(self):
        return Progress.model_validate_json(self.saved).refused

    def read(self, start):
        start = max(start, self.oldest)
        records = self.topic[start : start + 50]
        return records, start + len(records)

    def run(self, answer, resend=False, posts=None):
        """One life of the service, with `answer` for each message's number."""

        def post(alert):
            if (result := answer(int(alert.key))) == DELIVERED:
                self.got.append(int(alert.key))
            return result

        outbox = Outbox("ours", post, Progress.model_validate_json(self.saved), resend)
        for _ in range(len(self.topic) if posts is None else posts):
            refill([outbox], self.read, len(self.topic))
            outbox.send_next(timeout_seconds=0)
        self.saved = outbox.progress.model_dump_json()


def test_all_of_5050_refused_messages_are_sent_once_the_cause_is_mended():
    receiver = Receiver(5_050)
    receiver.run(lambda _: REFUSED, posts=3_000)
    receiver.run(lambda _: REFUSED)
    assert len(receiver.saved) < 100
    receiver.run(lambda _: DELIVERED, resend=True, posts=2_000)
    receiver.run(lambda _: DELIVERED, resend=True)

    assert (receiver.got, receiver.runs) == (list(range(5_050)), [])


@given(
    st.lists(st.tuples(st.sets(st.integers(0, 19)), st.booleans(), st.integers(0, 25)), max_size=5),
    st.sampled_from([1, 3, 1_000]),
)
def test_no_refusal_is_forgotten_and_only_joined_runs_repeat_a_message(lives, max_runs):
    receiver = Receiver(20)
    with patch.object(refusals, "MAX_RUNS", max_runs):
        for refused, resend, posts in lives:
            receiver.run(lambda n, bad=refused: REFUSED if n in bad else DELIVERED, resend, posts)
            assert len(receiver.runs) <= max_runs
        receiver.run(lambda _: DELIVERED, resend=True)

    assert (set(receiver.got), receiver.runs) == (set(range(20)), [])
    assert max_runs < 20 or len(receiver.got) == 20


def test_a_message_that_alone_gets_a_403_is_set_aside():
    receiver = Receiver(10)
    receiver.run(lambda n: FORBIDDEN if n == 2 else DELIVERED, posts=30)
    assert sorted(receiver.got) == [0, 1, *range(3, 10)]
    receiver.run(lambda _: DELIVERED, resend=True)

    assert receiver.got[9:] == [2]


@given(st.integers(0, 30))
def test_a_403_for_everything_sets_nothing_aside(failures):
    receiver, answers = Receiver(10), iter([FORBIDDEN] * failures)
    receiver.run(lambda _: next(answers, DELIVERED), posts=50)

    assert (sorted(receiver.got), receiver.runs) == (list(range(10)), [])


def test_refusals_that_have_expired_are_dropped():
    receiver = Receiver(10)
    receiver.run(lambda _: REFUSED)
    receiver.oldest = 20
    receiver.run(lambda _: DELIVERED, resend=True)

    assert (receiver.got, receiver.runs) == ([], [])
