package io.github.nccl4j.stream;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Cuda;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * How far a CUDA stream's work has ended, learnt from the cheapest source: a word that the device writes, the stream
 * itself, or an event. The queue's lock guards it, except where a method says otherwise, and {@code enqueued} is the
 * queue's last ticket.
 */
final class StreamProgress {
    /**
     * The driver blocks a launch, holding a virtual thread's carrier and deaf to interrupts, once about a thousand are
     * pending. We wait in Java before twice this many are.
     */
    private static final int WINDOW = 256;

    /** After a kernel has faulted no word is written, so a wait still asks the driver this often. */
    private static final long ASK_PERIOD_NANOS = 1_000_000;

    private final Context context;
    private final MemorySegment stream;
    private final EndWord word;
    private final CudaEvent tail;
    private final CudaEvent window;

    /** The work up to this ticket has ended. */
    private volatile long ended;

    /** The last ticket that the device has been told to write to the word. */
    private volatile long announced;

    private volatile long askedNanos;

    // The tickets that the two events stand for.
    private long tailTicket;
    private long windowTicket;

    StreamProgress(Context context, MemorySegment stream) {
        this.context = context;
        this.stream = stream;
        this.tail = CudaEvent.create(context, false);
        this.window = CudaEvent.create(context, false);
        this.word = EndWord.take(context);
    }

    /** Needs no lock. */
    boolean isKnownEnded(long ticket) {
        return ended >= ticket;
    }

    /** Needs no lock. */
    boolean isKnownPending(long ticket) {
        return announced >= ticket && word.read() < ticket && System.nanoTime() - askedNanos < ASK_PERIOD_NANOS;
    }

    /** Notes that a wait starts, and returns whether it could use {@link #announce}. Needs no lock. */
    boolean expect(long ticket) {
        askedNanos = System.nanoTime();
        return announced < ticket && ended < ticket;
    }

    long wordAddress() {
        return word.memory().address();
    }

    /** Notes that enqueued work will write this ticket to the word. */
    void announced(long ticket) {
        announced = ticket;
    }

    /** Has the stream write the word when all its work has ended. */
    void announce(long enqueued) {
        try (var _ = context.enter()) {
            Cuda.check(CudaH.cuStreamWriteValue64_v2(stream, wordAddress(), enqueued, 0), "cuStreamWriteValue64");
        }
        announced = enqueued;
    }

    /** Finds out whether the work up to the ticket has ended. Touches the stream only if the tail does not cover it. */
    boolean hasEnded(long ticket, long enqueued) {
        ended = Math.max(word.read(), ended);
        if (ended >= ticket) {
            return true;
        }
        askedNanos = System.nanoTime();
        if (tailTicket < ticket && ticket == enqueued) {
            if (Cuda.isReady(context.call(() -> CudaH.cuStreamQuery(stream)), "cuStreamQuery")) {
                ended = ticket;
            }
        } else {
            if (tailTicket < ticket) {
                recordTail(enqueued);
            }
            if (tail.isPassed()) {
                ended = tailTicket;
            }
        }
        return ended >= ticket;
    }

    /** A kernel has faulted, which ends all work in the context. */
    void faulted(long enqueued) {
        ended = enqueued;
    }

    /** Makes the tail stand for all work so far. On a shared or capturing stream it already does. */
    void recordTail(long enqueued) {
        if (tailTicket < enqueued && ended < enqueued) {
            tail.recordOn(stream);
            tailTicket = enqueued;
        }
    }

    /** Makes another stream of the context wait for all work so far. */
    void holdBack(MemorySegment waiter, long enqueued) {
        recordTail(enqueued);
        tail.holdBack(context, waiter);
    }

    /** Keeps the backlog within two windows. {@code await} must return only once its condition holds. */
    void throttle(long enqueued, Consumer<BooleanSupplier> await) {
        if (enqueued - ended < WINDOW) {
            return;
        }
        if (windowTicket > ended) {
            if (enqueued - windowTicket < WINDOW) {
                return;
            }
            if (!window.isPassed()) {
                await.accept(window::isPassed);
            }
            ended = windowTicket;
        }
        window.recordOn(stream);
        windowTicket = enqueued;
    }

    void destroy() {
        tail.destroy();
        window.destroy();
        // An event can show the work to have ended a moment before the word is written.
        if (word.read() >= announced) {
            EndWord.giveBack(word);
        }
    }
}
