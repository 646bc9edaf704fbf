"""For the tests of code that uses a gateway.

`FakeGateway` gives scripted answers and needs no program. `LocalGateway` runs a real gateway in
front of amp-sim. pytest has each as a fixture: `fake_amp_gateway` and `local_amp_gateway`.
"""

from ._fake import FakeGateway, ReceivedCall, Script
from ._local import LocalGateway

__all__ = ["FakeGateway", "LocalGateway", "ReceivedCall", "Script"]
