package io.github.nccl4j;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.algorithm.Ring;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.executor.device.DeviceOptions;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.setup.LocalSetup;
import io.github.nccl4j.setup.MemoryChoice;
import io.github.nccl4j.setup.RingOptions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** Communicators with orders, geometries and paths that the public API does not offer. */
public final class CustomRings {
    private CustomRings() {}

    public static LocalRanks onHost(Ring ring, Geometry geometry, String... transports) {
        return create(List.of(), new RingOptions(geometry, DeviceOptions.DEFAULT, ring), ring, transports);
    }

    public static LocalRanks onDevice(Ring ring, DeviceOptions options, String... transports) {
        return create(
                List.of(Device.get(0)), new RingOptions(RingOptions.DEFAULT.host(), options, ring), ring, transports);
    }

    private static LocalRanks create(List<Device> gpus, RingOptions options, Ring ring, String... transports) {
        Config config = Config.builder()
                .engine(Engine.RING)
                .timeout(Fixture.PATIENT)
                .transports(transports)
                .build();
        return Internals.localRanks(LocalSetup.create(ring.size(), new MemoryChoice(gpus, "a test"), config, options));
    }

    public static Ring randomRing(RandomGenerator random, int size) {
        List<Integer> order = new ArrayList<>(IntStream.range(0, size).boxed().toList());
        Collections.shuffle(order, random);
        return new Ring(order);
    }

    /** Returns a small geometry, so that small operations wrap the FIFOs and run out of credit. */
    public static Geometry randomGeometry(RandomGenerator random) {
        int slots = 2 << random.nextInt(3);
        return new Geometry(
                random.nextInt(1, 6),
                slots,
                16 * random.nextInt(1, 80),
                random.nextInt(1, slots),
                random.nextInt(1, 600));
    }
}
