"""A service that keeps querying a table while a test changes things."""

import threading

from .installation import QueryError

# Seconds between queries, which leaves the processor to Amp.
PAUSE = 0.02


class Reader:
    """Queries the table's highest block from before its `with` block until after it.

    It then fails the test if a query failed, or gave a lower block than an earlier one. With
    `new`, the dataset must not exist at first, and is missing until its first answer.
    """

    def __init__(self, amp, dataset, table="per_block", new=False):
        self._amp, self._dataset, self._table, self._new = amp, dataset, table, new
        # Each answer that differs from the one before.
        self.heights = []
        self._faults = []
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._read_until_done)

    def __enter__(self):
        self._read()
        assert not self._faults and bool(self.heights) != self._new, (self._faults, self.heights)
        self._thread.start()
        return self

    def __exit__(self, failure, *_):
        self._done.set()
        self._thread.join()
        self._read()
        report = f"{self._dataset}.{self._table}: {self._faults[:5]}, at heights {self.heights}"
        print(report)
        assert failure or (self.heights and not self._faults), report

    def _read_until_done(self):
        while not self._done.wait(PAUSE):
            self._read()

    def _read(self):
        try:
            height = self._amp.height(self._dataset, self._table)
        except Exception as error:  # noqa: BLE001 - on this thread, it would not fail the test.
            missing = isinstance(error, QueryError) and "not found" in str(error).lower()
            if self.heights or not (self._new and missing):
                self._faults.append(repr(error))
            return
        if self.heights and height < self.heights[-1]:
            self._faults.append(f"it fell from block {self.heights[-1]} to {height}")
        if [height] != self.heights[-1:]:
            self.heights.append(height)
