from tests.gradeq.dashboard.conftest import browser, visitor

__all__ = ["browser", "visitor"]
