package io.github.nccl4j.dispatch;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.memory.Region;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** Checks what one rank's calls in a group must not do together. */
final class GroupValidator {
    /** The memory that the call at this place among the rank's reads or writes. */
    private record Access(int place, Call call, Region region, boolean writes) {}

    private GroupValidator() {}

    static void check(Validator validator, List<Call> calls) {
        Set<Call> writeNothing = checkMessagesToSelf(validator, calls);
        checkIndependent(validator, calls, kind -> kind == CallKind.ALL_REDUCE, writeNothing);
        checkIndependent(validator, calls, CallKind::isMessage, writeNothing);
    }

    /** Messages from a rank to itself must pair up in order. Returns the recvs of those that are in place. */
    private static Set<Call> checkMessagesToSelf(Validator validator, List<Call> calls) {
        Set<Call> inPlace = new HashSet<>();
        List<Call> sends = toSelf(validator, calls, CallKind.SEND);
        List<Call> recvs = toSelf(validator, calls, CallKind.RECV);
        if (sends.size() != recvs.size()) {
            throw validator.refusal(
                    CallKind.SEND,
                    "the group has " + sends.size() + " sends to this rank itself but " + recvs.size()
                            + " recvs from it; give each send its recv");
        }
        for (int i = 0; i < sends.size(); i++) {
            Call send = sends.get(i);
            Call recv = recvs.get(i);
            if (!send.header().equals(recv.header())) {
                throw validator.refusal(
                        CallKind.SEND, send + " to this rank itself meets " + recv + "; use one count and type");
            }
            if (send.send().address() == recv.recv().address()) {
                inPlace.add(recv);
            } else if (send.send().overlaps(recv.recv())) {
                throw validator.refusal(
                        CallKind.SEND, "a send to this rank itself overlaps its recv; use separate buffers");
            }
        }
        return inPlace;
    }

    private static List<Call> toSelf(Validator validator, List<Call> calls, CallKind kind) {
        return calls.stream()
                .filter(call -> call.kind() == kind && call.root() == validator.rank)
                .toList();
    }

    /**
     * Refuses a call that reads what another writes, among those that an engine runs side by side or one after the other
     * depending on their size. It sweeps over the addresses, since a group may have thousands.
     */
    private static void checkIndependent(
            Validator validator, List<Call> calls, Predicate<CallKind> sideBySide, Set<Call> writeNothing) {
        List<Access> all = new ArrayList<>();
        for (int place = 0; place < calls.size(); place++) {
            Call call = calls.get(place);
            if (sideBySide.test(call.kind()) && call.bytes() > 0) {
                if (call.kind() != CallKind.RECV) {
                    all.add(new Access(place, call, call.send(), false));
                }
                if (call.kind() != CallKind.SEND && !writeNothing.contains(call)) {
                    all.add(new Access(place, call, call.recv(), true));
                }
            }
        }
        all.sort(Comparator.comparingLong(access -> access.region().address()));
        List<Access> reads = new ArrayList<>();
        List<Access> writes = new ArrayList<>();
        for (Access next : all) {
            List<Access> opposite = next.writes() ? reads : writes;
            opposite.removeIf(earlier -> !earlier.region().overlaps(next.region()));
            for (Access other : opposite) {
                if (other.place() != next.place()) {
                    throw dependent(validator, next.writes() ? other : next, next.writes() ? next : other);
                }
            }
            (next.writes() ? writes : reads).add(next);
        }
    }

    private static IllegalArgumentException dependent(Validator validator, Access read, Access write) {
        return validator.refusal(
                read.call().kind(),
                "this rank's operation " + (read.place() + 1) + " in the group reads memory that its operation "
                        + (write.place() + 1) + " (" + write.call().method() + ") writes, and the two may run at once;"
                        + " use separate buffers, or submit them one after the other");
    }
}
