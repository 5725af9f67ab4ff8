package io.github.nccl4j;

import io.github.nccl4j.control.Job;
import io.github.nccl4j.control.Member;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.engine.Internals;
import io.github.nccl4j.engine.RingLimits;
import io.github.nccl4j.engine.Seat;
import io.github.nccl4j.engine.Team;
import io.github.nccl4j.engine.nccl.NcclEngine;
import io.github.nccl4j.engine.ring.Ring;
import io.github.nccl4j.engine.ring.device.DeviceOptions;
import io.github.nccl4j.engine.ring.device.DeviceRing;
import io.github.nccl4j.engine.ring.host.HostRing;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Chooses the memory and the engine for ranks in one process, and makes them. */
final class LocalSetup {
    /** Far more than one machine has cores or GPUs for, and few enough to set up in seconds. */
    private static final int MAX_RANKS = 1024;

    private LocalSetup() {}

    static LocalRanks anywhere(int ranks, Config config) {
        requireSize(ranks);
        MemoryKind named = config.memory().orElse(null);
        if (named == MemoryKind.HOST) {
            return onHost(ranks, config, "the configuration names host memory");
        }
        List<Device> gpus = Device.all();
        if (gpus.isEmpty()) {
            if (named == MemoryKind.DEVICE || config.engine().orElse(Engine.RING) == Engine.NCCL) {
                throw new UnavailableException((named == null ? "libnccl" : "device memory")
                        + " was asked for, but there is no GPU: " + Driver.whyNoDevices());
            }
            return onHost(ranks, config, "this machine has no GPU");
        }
        return onDevices(
                IntStream.range(0, ranks)
                        .mapToObj(rank -> gpus.get(rank % gpus.size()))
                        .toList(),
                config,
                "this machine has " + (gpus.size() == 1 ? "one GPU" : gpus.size() + " GPUs"));
    }

    static LocalRanks onDevices(List<Device> devices, Config config, String reason) {
        requireSize(devices.size());
        if (config.memory().orElse(MemoryKind.DEVICE) != MemoryKind.DEVICE) {
            throw new IllegalArgumentException(
                    "the configuration names host memory, but GPUs were passed; pass the number of ranks instead");
        }
        List<Context> contexts = devices.stream().map(Internals::context).toList();
        EngineChoice choice =
                EngineChoice.onDevices(config, devices.stream().distinct().count() == devices.size());
        String why = reason + "; " + choice.reason();
        if (choice.engine() == Engine.NCCL) {
            return new LocalRanks(NcclEngine.initAll(contexts, config, why).stream()
                    .map(Communicator::new)
                    .toList());
        }
        DeviceOptions options =
                DeviceOptions.DEFAULT.withAtMost(config.maxCtas().orElse(Integer.MAX_VALUE));
        return create(
                devices.size(),
                new Plan(Engine.RING, MemoryKind.DEVICE, why, List.of()),
                config,
                members -> DeviceRing.connect(
                        members, contexts, Ring.inRankOrder(members.size()), options, config.timeout()));
    }

    private static LocalRanks onHost(int ranks, Config config, String reason) {
        if (config.engine().orElse(Engine.RING) == Engine.NCCL) {
            throw new IllegalArgumentException("the configuration names libnccl and host memory, but libnccl works only"
                    + " on GPUs; leave one of the two unset");
        }
        return create(
                ranks,
                new Plan(Engine.RING, MemoryKind.HOST, reason, List.of()),
                config,
                members -> HostRing.connect(members, Ring.inRankOrder(ranks), HostRing.GEOMETRY, config.timeout()));
    }

    /** Makes ranks on the ring engine, which adds the edges to {@code choice}. */
    static LocalRanks create(int size, Plan choice, Config config, Function<List<Member>, Team> connect) {
        RingLimits.check(config, choice.reason());
        List<Member> members = Job.start(size);
        Team team;
        try {
            team = connect.apply(members);
        } catch (RuntimeException | Error e) {
            members.forEach(Member::detach);
            throw e;
        }
        Plan plan = new Plan(choice.engine(), choice.memory(), choice.reason(), team.edges());
        return new LocalRanks(members.stream()
                .map(member -> new Communicator(new Seat(member, team.backends().get(member.rank()), plan, config)))
                .toList());
    }

    private static void requireSize(int ranks) {
        if (ranks < 1 || ranks > MAX_RANKS) {
            throw new IllegalArgumentException("one process holds 1 to " + MAX_RANKS + " ranks of a communicator, but "
                    + ranks + " were asked for");
        }
    }
}
