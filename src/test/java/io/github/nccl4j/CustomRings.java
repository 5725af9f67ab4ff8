package io.github.nccl4j;

import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.engine.Internals;
import io.github.nccl4j.engine.ring.Geometry;
import io.github.nccl4j.engine.ring.Ring;
import io.github.nccl4j.engine.ring.device.DeviceOptions;
import io.github.nccl4j.engine.ring.device.DeviceRing;
import io.github.nccl4j.engine.ring.host.HostRing;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.random.RandomGenerator;

/** Communicators with orders, geometries and paths that the public API does not offer. */
public final class CustomRings {
    private CustomRings() {}

    public static LocalRanks onHost(Ring ring, Geometry geometry) {
        return LocalSetup.create(
                ring.size(),
                new Plan(Engine.RING, MemoryKind.HOST, "a test", List.of()),
                Config.builder().timeout(Fixture.PATIENT).build(),
                members -> HostRing.connect(members, ring, geometry, Fixture.PATIENT));
    }

    public static LocalRanks onDevice(Ring ring, DeviceOptions options) {
        return LocalSetup.create(
                ring.size(),
                new Plan(Engine.RING, MemoryKind.DEVICE, "a test", List.of()),
                Config.builder().timeout(Fixture.PATIENT).build(),
                members -> DeviceRing.connect(
                        members,
                        Collections.nCopies(ring.size(), Internals.context(Device.get(0))),
                        ring,
                        options,
                        Fixture.PATIENT));
    }

    public static Ring randomRing(RandomGenerator random, int size) {
        List<Integer> order = new ArrayList<>(Ring.inRankOrder(size).order());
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
