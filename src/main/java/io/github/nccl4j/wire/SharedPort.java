package io.github.nccl4j.wire;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.Shared;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One port and one thread, which pass each caller to whoever serves its job and rank. A mesh shares its endpoint with
 * those made from it. So a rank keeps its address through every regrouping, and a refused connection means that it has
 * left them all.
 */
public final class SharedPort extends Shared implements Listener.Acceptor {
    private record Destination(UUID job, int rank) {}

    private record Service(Listener.Acceptor acceptor, Consumer<Throwable> onFailure) {}

    private final Map<Destination, Service> routes = new ConcurrentHashMap<>();
    private final EventLoop loop;
    private final InetSocketAddress address;

    /** Opens a rank's control port. */
    public SharedPort(InetAddress local) {
        this(
                "control",
                new InetSocketAddress(local, 0),
                why -> "cannot listen on " + local.getHostAddress() + ": " + why);
    }

    /** {@code message} makes the error of why the port does not open. */
    public SharedPort(String threadName, InetSocketAddress local, Function<String, String> message) {
        loop = new EventLoop(
                threadName,
                failure -> routes.values().forEach(route -> route.onFailure().accept(failure)));
        try {
            address = loop.get(() -> {
                try {
                    return Listener.open(loop, local, this).address();
                } catch (IOException e) {
                    throw new Nccl4jException(message.apply(String.valueOf(e.getMessage())), e);
                }
            });
        } catch (RuntimeException | Error e) {
            loop.close();
            throw e;
        }
    }

    public EventLoop loop() {
        return loop;
    }

    public InetSocketAddress address() {
        return address;
    }

    /** Sends calls for this rank of this job to the acceptor, and the loop's failures to the handler, from now on. */
    public void route(UUID job, int rank, Listener.Acceptor acceptor, Consumer<Throwable> onFailure) {
        routes.put(new Destination(job, rank), new Service(acceptor, onFailure));
    }

    public void unroute(UUID job, int rank) {
        routes.remove(new Destination(job, rank));
    }

    public Stream<Listener.Acceptor> acceptors() {
        return routes.values().stream().map(Service::acceptor);
    }

    @Override
    public @Nullable Secret secretFor(Hello hello) {
        Service route = routes.get(new Destination(hello.job(), hello.to()));
        return route == null ? null : route.acceptor().secretFor(hello);
    }

    @Override
    public void admitted(Hello hello, FrameChannel link) {
        Service route = routes.get(new Destination(hello.job(), hello.to()));
        if (route == null) {
            link.finish();
        } else {
            route.acceptor().admitted(hello, link);
        }
    }

    @Override
    public void rejected(String who) {
        acceptors().forEach(acceptor -> acceptor.rejected(who));
    }

    @Override
    protected void dispose() {
        loop.close();
    }

    @Override
    public String toString() {
        return "the communicator";
    }
}
