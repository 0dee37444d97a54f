from tests.scoring.conftest import corpus, out

__all__ = ["corpus", "out"]
