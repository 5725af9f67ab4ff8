package io.github.nccl4j.control.mesh;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.wire.EventLoop;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Runs ranks as threads. After each test it closes their meshes and checks that no thread or socket is left. */
public final class MeshRanks implements BeforeEachCallback, AfterEachCallback {
    public static final Duration LONG = Duration.ofSeconds(90);
    static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    private final List<Mesh> meshes = new CopyOnWriteArrayList<>();
    private Set<String> socketsBefore = Set.of();
    private long threadsBefore;

    @Override
    public void beforeEach(ExtensionContext context) {
        freePort(); // the JDK opens a socket of its own at first use
        socketsBefore = sockets();
        threadsBefore = threads();
    }

    @Override
    public void afterEach(ExtensionContext context) {
        meshes.forEach(Mesh::close);
        Eventually.await("the control threads to end", LONG, () -> threads() <= threadsBefore);
        Eventually.await("the sockets to close", LONG, () -> socketsBefore.containsAll(sockets()));
    }

    static long threads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().matches("nccl4j-(control|join|rendezvous)"))
                .count();
    }

    static Set<String> sockets() {
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            return descriptors
                    .map(MeshRanks::target)
                    .filter(name -> name.startsWith("socket:"))
                    .collect(Collectors.toSet());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String target(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString();
        } catch (IOException closedMeanwhile) {
            return "";
        }
    }

    static int freePort() {
        try (ServerSocket socket = new ServerSocket(0, 1, LOOPBACK)) {
            return socket.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Rendezvous fixed(int port, String secret) {
        return Rendezvous.fixed(LOOPBACK.getHostAddress(), port, secret.getBytes(UTF_8));
    }

    public static Rendezvous open() {
        return Rendezvous.open(LOOPBACK, LONG, FailureLatch.NONE);
    }

    public static EventLoop loop(Mesh mesh) {
        return ((NetworkMesh) mesh).endpoint().loop();
    }

    public static long bytesSent(Mesh mesh) {
        return ((NetworkMesh) mesh).bytesSent();
    }

    public Mesh keep(Mesh mesh) {
        meshes.add(mesh);
        return mesh;
    }

    Mesh.Shrunk keep(Mesh.Shrunk shrunk) {
        keep(shrunk.mesh());
        return shrunk;
    }

    Future<Mesh> arrive(Rendezvous rendezvous, int rank, int size, Duration timeout) {
        return start(() -> keep(Mesh.join(rendezvous, rank, size, timeout)));
    }

    public List<Mesh> join(Rendezvous rendezvous, int size, Duration timeout) {
        return each(
                IntStream.range(0, size).boxed().toList(), rank -> keep(Mesh.join(rendezvous, rank, size, timeout)));
    }

    public static <T> Future<T> start(Callable<T> task) {
        FutureTask<T> future = new FutureTask<>(task);
        Thread.ofPlatform().daemon().start(future);
        return future;
    }

    public static <A, T> List<Future<T>> startEach(List<A> inputs, Function<A, T> task) {
        return inputs.stream().map(input -> start(() -> task.apply(input))).toList();
    }

    public static <A, T> List<T> each(List<A> inputs, Function<A, T> task) {
        return startEach(inputs, task).stream().map(MeshRanks::result).toList();
    }

    public static <T> T result(Future<T> future) {
        try {
            return future.get(LONG.toSeconds(), TimeUnit.SECONDS);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof RuntimeException thrown ? thrown : new IllegalStateException(e);
        } catch (InterruptedException | TimeoutException e) {
            throw new AssertionError(e);
        }
    }

    public static CommunicationException failure(Future<?> future) {
        CommunicationException thrown = catchThrowableOfType(CommunicationException.class, () -> result(future));
        assertThat(thrown).as("the call's failure").isNotNull();
        return thrown;
    }

    /** Waits until the rank has heard of a failure. */
    public static CommunicationException failure(Mesh mesh) {
        Eventually.await("rank " + mesh.rank() + " to fail", LONG, mesh.member()::hasFailed);
        return catchThrowableOfType(CommunicationException.class, mesh.member()::checkLatch);
    }

    public static List<Mesh> pick(List<Mesh> meshes, int... ranks) {
        return IntStream.of(ranks).mapToObj(meshes::get).toList();
    }

    /** Checks that these are all ranks of one working mesh, in order. */
    static void assertWhole(List<Mesh> meshes) {
        List<String> names = IntStream.range(0, meshes.size())
                .mapToObj(rank -> "rank " + rank)
                .toList();
        assertThat(each(
                        meshes,
                        mesh -> mesh.allGather(("rank " + mesh.rank()).getBytes(UTF_8)).stream()
                                .map(block -> new String(block, UTF_8))
                                .toList()))
                .containsOnly(names);
        assertThat(meshes).map(mesh -> "rank " + mesh.rank()).isEqualTo(names);
    }
}
