package io.github.nccl4j.spi;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Carries the ring engine's data from one rank to the next over a network. Implementations in other jars are found by
 * {@link java.util.ServiceLoader}. Any thread may call this interface's methods.
 *
 * <p>An edge has one or more channels, and each end has a circle of slots per channel. Step {@code s} of a channel,
 * counted from 0, uses slot {@code s % slotCount} at both ends. The transport copies each step's info and filled bytes
 * from the sender's slot to the receiver's, in order within a channel. A channel whose receiver has no free slot must
 * not hold up another.
 *
 * <p>{@code NetTransportConformance}, in the artifact {@code nccl4j-conformance}, tests an implementation.
 */
public interface NetTransport {
    /** Returns the name by which a user chooses this transport. */
    String name();

    /** Returns why this transport cannot be used on this machine and how to fix that, or nothing if it can. */
    Optional<String> problem();

    /**
     * Opens one end of an edge, without waiting for the other.
     *
     * @param socket connected to the other end, authenticated and non-blocking. It is for this connection's use alone.
     *     The caller closes it, after the connection.
     * @throws IOException if the transport cannot serve this end. It then holds nothing.
     */
    Connection open(SocketChannel socket, Endpoint endpoint) throws IOException;

    /** The memory of one end, which is valid until its connection is closed. nccl4j implements this interface. */
    interface Endpoint {
        boolean isSender();

        int channels();

        /** Returns the slots per channel: a power of two. */
        int slotCount();

        int slotBytes();

        /** Returns the size of the info that goes with each slot. A transport copies it unchanged. */
        int infoBytes();

        /** Returns a channel's slots, side by side. If they are on a GPU, the segment has their address and no size. */
        MemorySegment slots(int channel);

        /** Returns a channel's infos, side by side. They are always in host memory. */
        MemorySegment infos(int channel);

        /** Returns the ordinal of the GPU that holds the slots, or nothing if they are in host memory. */
        OptionalInt device();

        /**
         * Returns how much of a slot is filled, according to its info: from 0 to {@link #slotBytes}.
         *
         * @throws IOException if the info says anything else
         */
        int filledBytes(int channel, int slot) throws IOException;
    }

    /** How far a connection has come. It never goes back. */
    enum State {
        /** The ends have yet to agree. */
        CONNECTING,
        OPEN,
        /** One end has finished, the other knows it, and every step that the sender completed has arrived. */
        ENDED
    }

    /** One end of an edge. Its methods must not block. They are called one at a time, but from various threads. */
    interface Connection extends AutoCloseable {
        /**
         * Lends the transport the slots of all steps below {@code steps}: filled ones at the sender, and free ones at
         * the receiver. The number only grows, and is at most {@code slotCount} above {@link #completed}.
         */
        void offer(int channel, long steps);

        /**
         * Returns for how many steps the transport is done with the slot: at the sender it may be filled again, and at
         * the receiver it holds the step. The number changes only in {@link #progress}.
         */
        long completed(int channel);

        /**
         * Does what can be done without waiting, and returns whether that was anything.
         *
         * @throws IOException if the other end is lost or breaks the protocol, or if the receiver finished without a
         *     step that was offered. Only {@link #close} is called after that.
         */
        boolean progress() throws IOException;

        State state();

        /** Says that nothing more will be offered. A sender still delivers what has been, before the connection ends. */
        void finish();

        /**
         * Returns the {@link SelectionKey} operations on the socket for which the caller may sleep, since only they or
         * an offer can lead to progress. Returns 0 if the connection has to be polled.
         */
        default int interestOps() {
            return 0;
        }

        /** Releases everything at once, in any state. The transport touches the endpoint's memory no more. */
        @Override
        void close();
    }
}
