package io.github.nccl4j.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeviceClockTest {
    private static final long LOOK_NANOS = 5_000_000;

    /** A busy device, each of whose readings is known only to lie between two of the collector's looks. */
    @ParameterizedTest
    @ValueSource(doubles = {-100e-6, 0, 100e-6})
    void theOffsetClosesInAndFollowsDrift(double drift) {
        SplittableRandom random = new SplittableRandom(7);
        DeviceClock clock = new DeviceClock();
        long worstAfterASecond = 0;
        for (long host = 0; host < 20_000_000_000L; host += random.nextLong(30_000, 40_000)) {
            long device = 1_800_000_000_000_000_000L + host + Math.round(host * drift);
            long look = host - host % LOOK_NANOS;
            long estimate = clock.observe(device, look, look + LOOK_NANOS);
            assertThat(estimate >= look && estimate <= look + LOOK_NANOS).isTrue();
            if (host > 1_000_000_000) {
                worstAfterASecond = Math.max(worstAfterASecond, Math.abs(estimate - host));
            }
        }
        assertThat(worstAfterASecond).isCloseTo(0, within(30_000L));
    }
}
