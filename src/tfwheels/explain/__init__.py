"""Why did this build, upload, install or import fail? The answer is read from its log."""

from tfwheels.explain.scan import Diagnosis, explain, explain_stream

__all__ = ["Diagnosis", "explain", "explain_stream"]
