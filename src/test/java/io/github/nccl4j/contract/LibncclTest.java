package io.github.nccl4j.contract;

import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.testing.GpuTest;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestClassOrder;

/** The tests that make ranks fail come last, since a fault on the GPU would fail all that follow. */
@GpuTest
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class LibncclTest {
    private static final LibncclRanks RANKS = LibncclRanks.FIXTURE;

    @AfterAll
    static void closeRanks() {
        RANKS.closeKept();
    }

    @Nested
    @Order(1)
    class Results extends ResultsContract {
        @Override
        protected Fixture fixture() {
            return RANKS;
        }
    }

    @Nested
    @Order(2)
    class CallForms extends CallFormsContract {
        @Override
        protected Fixture fixture() {
            return RANKS;
        }
    }

    @Nested
    @Order(3)
    class Groups extends GroupContract {
        @Override
        protected Fixture fixture() {
            return RANKS;
        }

        @Override
        protected LocalRanks openUnused(int ranks) {
            return RANKS.openCold(ranks, Fixture.PATIENT);
        }
    }

    @Nested
    @Order(4)
    class Exchange extends ExchangeContract {
        @Override
        protected Fixture fixture() {
            return RANKS;
        }

        @Override
        protected void meet(Communicator comm) {
            RANKS.exchange(comm, "");
        }
    }

    @Nested
    @Order(3)
    class Programs extends ProgramContract {
        Programs() {
            super(RANKS, RANKS.isTimeSliced() ? 1 : 4, 4);
        }

        @Override
        protected void meet(Communicator comm) {
            RANKS.exchange(comm, "");
        }
    }

    @Nested
    @Order(5)
    class Refusal extends RefusalContract {
        @Override
        protected Fixture fixture() {
            return RANKS;
        }
    }

    @Nested
    @Order(6)
    class Graph extends GraphContract {
        @Override
        protected Fixture fixture() {
            return RANKS;
        }
    }

    @Nested
    @Order(7)
    class Features extends LibncclFeatures {}

    @Nested
    @Order(8)
    class Large extends LargeContract {
        @BeforeEach
        void needsThreads() {
            assumeFalse(RANKS.isTimeSliced(), "would take minutes");
        }

        @Override
        protected Fixture fixture() {
            return RANKS;
        }

        @Override
        protected long bytes() {
            return 32L << 20;
        }
    }

    @Nested
    @Order(9)
    class Threads extends ThreadsContract {
        @Override
        protected Fixture fixture() {
            return RANKS;
        }
    }

    @Nested
    @Order(10)
    class Lifetime extends LibncclLifetime {}

    @Nested
    @Order(11)
    class Failure extends FailureContract {
        @Override
        protected Fixture fixture() {
            return RANKS;
        }
    }

    @Nested
    @Order(12)
    class Safety extends LibncclSafety {}

    @Nested
    @Order(6)
    class HybridCopies extends CopiesContract {
        @Override
        protected Fixture fixture() {
            return RANKS;
        }
    }

    @Nested
    @Order(10)
    class HybridResults extends ComposedContract {
        @Override
        protected Fixture fixture() {
            return RANKS.hybrid();
        }
    }

    @Nested
    @Order(10)
    class HybridPrograms extends ProgramContract {
        HybridPrograms() {
            super(RANKS.hybrid(), RANKS.isTimeSliced() ? 1 : 4, 4);
        }

        @Override
        protected void meet(Communicator comm) {
            RANKS.exchange(comm, "");
        }
    }

    @Nested
    @Order(10)
    class HybridForms extends EveryFormContract {
        @Override
        protected Fixture fixture() {
            return RANKS.hybrid();
        }
    }

    @Nested
    @Order(10)
    class HybridModes extends ModeContract {
        @Override
        protected Fixture fixture() {
            return RANKS.hybrid();
        }

        @Override
        protected Fixture nativeFixture() {
            return RANKS;
        }
    }

    @Nested
    @Order(10)
    class HybridErrors extends ComposedErrorsContract {
        @Override
        protected Fixture fixture() {
            return RANKS.hybrid();
        }
    }
}
