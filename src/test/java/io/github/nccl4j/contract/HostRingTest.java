package io.github.nccl4j.contract;

import io.github.nccl4j.model.Mode;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;

class HostRingTest {
    @Nested
    class Results extends ResultsContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_RING;
        }
    }

    @Nested
    @Tag("slow")
    class Large extends LargeContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_RING;
        }

        @Override
        protected long bytes() {
            return 3L << 20;
        }
    }

    @Nested
    class CallForms extends CallFormsContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_RING;
        }
    }

    @Nested
    class Groups extends GroupContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_RING;
        }
    }

    @Nested
    class Messages extends MessageContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_RING;
        }
    }

    @Nested
    class Programs extends ProgramContract {
        Programs() {
            super(Fixture.HOST_RING, 4, 1, 2, 3, 8);
        }
    }

    @Nested
    class HybridPrograms extends ProgramContract {
        HybridPrograms() {
            super(Fixture.HOST_HYBRID, 8, 1, 2, 4, 5);
        }
    }

    @Nested
    class SocketPrograms extends ProgramContract {
        SocketPrograms() {
            super(Fixture.onHost(Mode.HYBRID, "socket"), 4, 2, 3);
        }
    }

    @Nested
    class MixedPrograms extends ProgramContract {
        MixedPrograms() {
            super(Fixture.onHost(Mode.HYBRID, "shm", "socket"), 4, 4);
        }
    }

    @Nested
    class Threads extends ThreadsContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_RING;
        }
    }

    @Nested
    class Refusal extends RefusalContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_RING;
        }
    }

    @Nested
    class Failure extends FailureContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_RING;
        }
    }

    @Nested
    class Regroup extends RegroupContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_RING;
        }
    }

    @Nested
    class HybridCopies extends CopiesContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_RING;
        }
    }

    @Nested
    class HybridResults extends ComposedContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_HYBRID;
        }
    }

    @Nested
    class HybridForms extends EveryFormContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_HYBRID;
        }
    }

    @Nested
    class HybridModes extends ModeContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_HYBRID;
        }

        @Override
        protected Fixture nativeFixture() {
            return Fixture.HOST_RING;
        }
    }

    @Nested
    class HybridErrors extends ComposedErrorsContract {
        @Override
        protected Fixture fixture() {
            return Fixture.HOST_HYBRID;
        }
    }
}
