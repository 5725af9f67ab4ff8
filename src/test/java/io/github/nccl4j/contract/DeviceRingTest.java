package io.github.nccl4j.contract;

import io.github.nccl4j.model.Mode;
import io.github.nccl4j.testing.GpuTest;
import org.junit.jupiter.api.Nested;

@GpuTest
class DeviceRingTest {
    @Nested
    class Results extends ResultsContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_RING;
        }
    }

    @Nested
    class Large extends LargeContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_RING;
        }

        @Override
        protected long bytes() {
            return 1L << 30;
        }
    }

    @Nested
    class CallForms extends CallFormsContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_RING;
        }
    }

    @Nested
    class Groups extends GroupContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_RING;
        }
    }

    @Nested
    class Messages extends MessageContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_RING;
        }
    }

    @Nested
    class Programs extends ProgramContract {
        Programs() {
            super(Fixture.DEVICE_RING, 4, 1, 2, 3, 4);
        }
    }

    @Nested
    class HybridPrograms extends ProgramContract {
        HybridPrograms() {
            super(Fixture.DEVICE_HYBRID, 4, 3, 4);
        }
    }

    @Nested
    class MixedPrograms extends ProgramContract {
        MixedPrograms() {
            super(Fixture.onDevice(Mode.HYBRID, "p2p", "shm", "socket"), 4, 3);
        }
    }

    @Nested
    class Threads extends ThreadsContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_RING;
        }
    }

    @Nested
    class Refusal extends RefusalContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_RING;
        }
    }

    @Nested
    class Failure extends FailureContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_RING;
        }
    }

    @Nested
    class Graph extends GraphContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_RING;
        }
    }

    @Nested
    class Regroup extends RegroupContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_RING;
        }
    }

    @Nested
    class HybridCopies extends CopiesContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_RING;
        }
    }

    @Nested
    class HybridResults extends ComposedContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_HYBRID;
        }
    }

    @Nested
    class HybridForms extends EveryFormContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_HYBRID;
        }
    }

    @Nested
    class HybridModes extends ModeContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_HYBRID;
        }

        @Override
        protected Fixture nativeFixture() {
            return Fixture.DEVICE_RING;
        }
    }

    @Nested
    class HybridErrors extends ComposedErrorsContract {
        @Override
        protected Fixture fixture() {
            return Fixture.DEVICE_HYBRID;
        }
    }
}
