package io.github.nccl4j.spi;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.Plugin;
import io.github.nccl4j.model.ReduceOp;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Watches communicators. Pass one to {@link Config.Builder#plugin}, or provide it as a service and give its {@link #name}
 * to {@link Config.Builder#profilers} or {@code NCCL4J_PROFILER}.
 *
 * <p>A profiler and its observers are called by one background thread of their own, some milliseconds after the fact. No
 * collective waits for it. An observer that throws is logged, and hears nothing more but {@link Observer#closed}. One that
 * falls behind misses events, and is told how many.
 *
 * <p>Every point in time is in nanoseconds since 1970, by this host's clock.
 */
@FunctionalInterface
public interface Profiler extends Plugin {
    /** Tells of a new communicator, and returns what hears the rest of its life. */
    Observer opened(Rank rank) throws IOException;

    /** Hears of one rank. Its operations start and end in the order in which they were enqueued. */
    interface Observer {
        default void enqueued(Call call) throws IOException {}

        default void started(Call call, long startNanos) throws IOException {}

        default void ended(Run run) throws IOException {}

        /** Only the ring engine has these, and only on edges that cross a network. */
        default void proxyStep(ProxyStep step) throws IOException {}

        /** So many operations and proxy steps since the last such call were not reported, or not to their end. */
        default void lost(long count) throws IOException {}

        default void failed(CommunicationException failure) throws IOException {}

        /** Asks for what is buffered to be written. It comes within about a second of any event. */
        default void flush() throws IOException {}

        /** The last call: the rank is closed and its work has ended, or the JVM is exiting. */
        default void closed() throws IOException {}
    }

    /**
     * One rank of one communicator.
     *
     * @param communicator a name of letters and digits, which its ranks share unless libnccl alone connects them
     * @param gpu the device's ordinal, or nothing for host memory
     * @param directory where the user wants files; it may not exist yet
     */
    record Rank(String communicator, int rank, int size, OptionalInt gpu, Plan plan, Path directory) {}

    /**
     * An operation that a rank accepted.
     *
     * @param operation as its method is named, such as {@code allReduce}
     * @param number its place among the rank's collectives, which is the same on all ranks; 0 if it has a single peer
     * @param peer the root or the peer, if the operation has one
     * @param count as NCCL counts: the elements of one rank's part
     * @param bytes the size as nccl-tests gives it: that of the larger buffer
     * @param busBytes those bytes times nccl-tests' factor between algorithm and bus bandwidth
     * @param fused how many of the rank's operations a group put in the same launch, this one included. They share its
     *     start and end.
     * @param captured whether it went into a CUDA graph. Nothing more is heard of it then, nor of its replays.
     */
    record Call(
            String operation,
            long number,
            DataType type,
            Optional<ReduceOp> op,
            OptionalInt peer,
            long count,
            long bytes,
            double busBytes,
            int fused,
            boolean captured,
            long enqueueNanos) {}

    /**
     * An operation from its start to its end, with its waits for peers. On a GPU the length is measured by the device.
     *
     * @param completed false if the communicator's failure may have cut it short
     */
    record Run(Call call, long startNanos, long endNanos, boolean completed) {
        public long nanos() {
            return endNanos - startNanos;
        }

        /** Returns the algorithm bandwidth in 10⁹ bytes a second, or 0 if no time was measured. */
        public double algbw() {
            return nanos() > 0 ? (double) call.bytes() / nanos() : 0;
        }

        /** Returns the bus bandwidth, like {@link #algbw}. */
        public double busbw() {
            return nanos() > 0 ? call.busBytes() / nanos() : 0;
        }
    }

    /**
     * The time for which one slot of a network edge was full. A sent one lasts from the executor's filling it until the
     * transport is done with it, and a received one from its arrival until the executor has read it.
     *
     * @param step counts the channel's slots, from 0
     */
    record ProxyStep(boolean send, int peer, int channel, long step, long bytes, long startNanos, long endNanos) {}
}
