package io.github.nccl4j.stream;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Cuda;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Mutex;
import io.github.nccl4j.sync.Waits;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;

/** Captured work, ready to replay. Any thread may use it. */
public final class CudaGraph {
    private final Context context;
    private final MemorySegment executable;
    private final Capture capture;
    private final List<Map.Entry<CallOrder, Integer>> callOrders;
    private final Mutex lock = new Mutex();
    private final FailureLatch failures;
    private boolean closed;

    private CudaGraph(Context context, MemorySegment executable, Capture capture) {
        this.context = context;
        this.executable = executable;
        this.capture = capture;
        this.callOrders = capture.operations();
        this.failures = () -> callOrders.forEach(each -> each.getKey().health.checkLatch());
    }

    /** Records what the body enqueues. Whatever happens, the queue is no longer capturing afterwards. */
    public static CudaGraph capture(CudaQueue queue, Runnable body) {
        Context context = queue.context();
        Capture capture = queue.beginCapture();
        try {
            try {
                body.run();
            } catch (RuntimeException | Error e) {
                try {
                    destroy(context, queue.endCapture(capture));
                } catch (CudaException alsoFailed) {
                    e.addSuppressed(alsoFailed);
                }
                throw e;
            }
            MemorySegment graph = queue.endCapture(capture);
            try {
                return new CudaGraph(
                        context,
                        context.create("cuGraphInstantiate", out -> CudaH.cuGraphInstantiateWithFlags(out, graph, 0)),
                        capture);
            } finally {
                destroy(context, graph);
            }
        } catch (RuntimeException | Error e) {
            capture.release();
            throw e;
        }
    }

    private static void destroy(Context context, MemorySegment graph) {
        context.runQuietly("cuGraphDestroy", () -> CudaH.cuGraphDestroy(graph));
    }

    public void launch(WorkQueue target) {
        if (!(target instanceof CudaQueue queue) || !queue.context().equals(context)) {
            throw new IllegalArgumentException("a graph captured on " + context + " cannot be launched on " + target);
        }
        int locked = 0;
        lock.hold("another thread's launch of the graph", Waits.DEFAULT_LIMIT, failures);
        try {
            for (; locked < callOrders.size(); locked++) {
                callOrders.get(locked).getKey().lock(Waits.DEFAULT_LIMIT, failures);
            }
            launchInOrder(queue);
        } catch (CommunicationException failure) {
            callOrders.forEach(each -> queue.failureThrown(each.getKey()));
            throw failure;
        } finally {
            for (int i = 0; i < locked; i++) {
                callOrders.get(i).getKey().unlock();
            }
            lock.unlock();
        }
    }

    private void launchInOrder(CudaQueue queue) {
        if (closed) {
            throw new IllegalStateException("the graph is closed; capture a new one");
        }
        if (queue.refreshCapture() != null) {
            throw new IllegalStateException("a graph cannot be launched during a capture; repeat its calls instead");
        }
        for (int i = 0; i < callOrders.size(); i++) {
            callOrders.get(i).getKey().health.check();
            callOrders.get(i).getKey().moveTo(queue);
        }
        try (var _ = queue.begin();
                var _ = context.enter()) {
            Cuda.check(CudaH.cuGraphLaunch(executable, queue.handle()), "cuGraphLaunch");
            for (int i = 0; i < callOrders.size(); i++) {
                queue.watch(callOrders.get(i).getKey());
                callOrders.get(i).getKey().health.replayed(callOrders.get(i).getValue());
            }
        }
    }

    /** Replays that are still running finish first, as far as memory is concerned. */
    public void close() {
        try (var _ = lock.hold()) {
            if (closed) {
                return;
            }
            closed = true;
        }
        context.reclaimer()
                .whenIdle(() -> context.runQuietly("cuGraphExecDestroy", () -> CudaH.cuGraphExecDestroy(executable)));
        capture.release();
    }
}
