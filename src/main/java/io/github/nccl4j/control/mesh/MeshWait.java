package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.failure.RankStatus.Liveness;
import io.github.nccl4j.control.failure.Survey;
import io.github.nccl4j.control.failure.TimeoutExplanation;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.StateLock;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/** One call's waits for other ranks. They share a deadline, and end at the job's failure or an interrupt. */
record MeshWait(StateLock lock, Member member, String what, Deadline deadline) {
    private static final Duration BETTER_EXPLANATION = Duration.ofSeconds(3);

    /** Returns whether the condition came true before the deadline. The caller must not hold a loop's lock. */
    boolean until(BooleanSupplier done) {
        if (lock.await(done, deadline, member)) {
            return true;
        }
        if (Thread.currentThread().isInterrupted()) {
            throw member.fail(Failure.interrupted(member.rank(), what));
        }
        return false;
    }

    /** Fails the job, because a rank that this call needs has left. */
    CommunicationException abandonedBy(int peer) {
        return member.fail(Failure.of(
                Reason.ABORTED,
                peer,
                "rank " + peer + " has closed its communicator or died, but rank " + member.rank() + " needs it for "
                        + what + "; every rank must make the same calls"));
    }

    /** Fails the job at the deadline. It blames ranks that do not answer, or else those that the caller suspects. */
    CommunicationException expired(Function<Survey, List<Integer>> suspects) {
        String head = what + " did not finish on rank " + member.rank() + " within " + deadline + ": ";
        Survey survey = member.survey();
        List<Integer> behind = suspects.apply(survey);
        if (survey.in(Liveness.UNRESPONSIVE).isEmpty()
                && !survey.in(Liveness.UNKNOWN).isEmpty()) {
            // The suspect may only be waiting too. A rank that has the silent one's address is about to name it.
            lock.await(member::hasFailed, Deadline.after(BETTER_EXPLANATION));
        }
        return member.fail(new TimeoutExplanation(member, head, survey).ofExchange(behind));
    }
}
