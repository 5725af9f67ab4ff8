package io.github.nccl4j.libnccl.resource;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclTeam;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.libnccl.NcclComm;
import io.github.nccl4j.resource.Team;
import io.github.nccl4j.resource.Teams;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BiFunction;

/** Asks libnccl about teams. Its team functions check nothing, and report a failure as a team of no ranks. */
public record NcclTeams(NcclComm comm) implements Teams {

    @Override
    public Team world() {
        return certain("ncclTeamWorld", NcclH::ncclTeamWorld);
    }

    @Override
    public Team lsa() {
        return certain("ncclTeamLsa", NcclH::ncclTeamLsa);
    }

    @Override
    public Team rail() {
        return certain("ncclTeamRail", NcclH::ncclTeamRail);
    }

    @Override
    public Optional<Team> cft(CftMode mode) {
        int code =
                switch (mode) {
                    case FLAT -> NcclH.NCCL_CFT_TEAM_FLAT();
                    case HIERARCHICAL_MULTIMEM -> NcclH.NCCL_CFT_TEAM_HIER_MULTIMEM();
                    case HIERARCHICAL_LSA -> NcclH.NCCL_CFT_TEAM_HIER_LSA();
                };
        // libnccl divides by this team's size, and a division by zero would end the process.
        if (mode == CftMode.HIERARCHICAL_MULTIMEM && cftMultimem().isEmpty()) {
            return Optional.empty();
        }
        return ask(
                "ncclTeamCft", NcclVersions.CFT, (allocator, pointer) -> NcclH.ncclTeamCft(allocator, pointer, code));
    }

    @Override
    public Optional<Team> cftMultimem() {
        return ask("ncclTeamCftMultimem", NcclVersions.CFT, NcclH::ncclTeamCftMultimem);
    }

    @Override
    public int toWorld(Team team, int rank) {
        MemorySegment struct = member("ncclTeamRankToWorld", team, rank);
        return comm.query("toWorld", pointer -> NcclH.ncclTeamRankToWorld(pointer, struct, rank));
    }

    @Override
    public OptionalInt toLsa(Team team, int rank) {
        MemorySegment struct = member("ncclTeamRankToLsa", team, rank);
        int lsaRank = comm.query("toLsa", pointer -> NcclH.ncclTeamRankToLsa(pointer, struct, rank));
        return lsaRank >= 0 && lsaRank < lsa().size() ? OptionalInt.of(lsaRank) : OptionalInt.empty();
    }

    /** Returns the team for a call of the function about one of its ranks. */
    private MemorySegment member(String function, Team team, int rank) {
        Nccl.require(function, NcclVersions.DEVICE_API);
        requireWithin(team, world(), "the communicator");
        requireRank(rank, team.size(), "the team");
        return DeviceStructs.team(Arena.ofAuto(), team);
    }

    /** Throws unless all of a team's ranks are in a team of consecutive ones. */
    static void requireWithin(Team team, Team whole, String name) {
        long first = whole.rank() - (long) team.rank() * team.stride();
        long last = first + (team.size() - 1L) * team.stride();
        if (first < 0 || last >= whole.size()) {
            throw new IllegalArgumentException(team + " spans ranks " + first + " to " + last + " of " + name
                    + ", which has 0 to " + (whole.size() - 1) + "; use a team that this rank's teams() gave");
        }
    }

    static void requireRank(int rank, int size, String name) {
        if (rank < 0 || rank >= size) {
            throw new IllegalArgumentException(name + " has no rank " + rank + ", only 0 to " + (size - 1));
        }
    }

    private Team certain(String function, BiFunction<SegmentAllocator, MemorySegment, MemorySegment> call) {
        return ask(function, NcclVersions.DEVICE_API, call)
                .orElseThrow(() -> new UnavailableException(function + " failed on rank " + comm.rank()
                        + ": libnccl cannot set up its device API. Its last warning: " + Nccl.lastError()));
    }

    private Optional<Team> ask(
            String function, int since, BiFunction<SegmentAllocator, MemorySegment, MemorySegment> call) {
        Nccl.require(function, since);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment team = comm.query(function, pointer -> call.apply(arena, pointer));
            int size = ncclTeam.nRanks(team);
            int rank = ncclTeam.rank(team);
            return rank >= 0 && rank < size
                    ? Optional.of(new Team(size, rank, ncclTeam.stride(team)))
                    : Optional.empty();
        }
    }
}
