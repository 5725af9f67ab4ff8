package io.github.nccl4j.tuning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.tuning.TableFile.TableRow;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class TableFileTest {
    static final String HEADER =
            "version,memory,ranks,transport,max_channels,collective,min_bytes,max_bytes,channels,threads,slice_bytes\n";

    private static final String FIRST = "1,device,4,p2p,33,all_reduce,1025,2048,2,64,\n";
    private static final String SECOND = "1,device,4,p2p,33,all_gather,1,67108864,,,16384\n";
    private static final String PLAIN = HEADER + FIRST + SECOND;
    private static final CommunicatorShape SHAPE = new CommunicatorShape(MemoryKind.DEVICE, 4, "p2p", 33);
    private static final List<Rule> RULES = List.of(
            new Rule(SHAPE, Collective.ALL_REDUCE, 1025, 2048, new Choice(2, 64, 0)),
            new Rule(SHAPE, Collective.ALL_GATHER, 1, 64 << 20, new Choice(0, 0, 16_384)));

    static Stream<String> savedAgain() {
        String semicolons = PLAIN.replace(',', ';');
        return Stream.of(
                PLAIN,
                PLAIN.strip(),
                "\uFEFF" + PLAIN.replace("\n", "\r\n"),
                PLAIN.replace('\n', '\r'),
                PLAIN.replace(',', '\t'),
                PLAIN.replace(",", " , ").replace("\n", ",,\n,,,\n"),
                PLAIN.replaceAll("([^,\n]*)([,\n])", "\"$1\"$2"),
                "sep=;\nOur table, 5\" wide;;\n\n"
                        + semicolons.replace("67108864", "67.108.864").replace("2048", "2048,0"),
                PLAIN.replace("67108864", "\"67,108,864.00\"").replace("16384", "1.6384E+04"),
                PLAIN.replace("67108864", "64 MiB").replace("2048", "2k").replace("16384", "16\u00a0384"),
                PLAIN.replace("all_reduce", "AllReduce").replace("p2p", "P2P").replace("min_bytes", "Min Bytes"),
                "why," + HEADER + "\"two\nlines, \"\"quoted\"\"\"," + FIRST + "#," + FIRST + "," + SECOND,
                HEADER + FIRST + HEADER + SECOND);
    }

    @ParameterizedTest
    @MethodSource("savedAgain")
    void aTableReadsTheSameHoweverItWasSaved(String text) {
        assertThat(TableFile.parse("t.csv", text).byLine().values()).containsExactlyElementsOf(RULES);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            2,device,4,p2p,33,reduce,1,2,,,          | reads version 1
            1,gpu,4,p2p,33,reduce,1,2,,,             | memory is 'gpu'; write one of [device, host]
            1,device,,p2p,33,reduce,1,2,,,           | ranks is empty
            1,device,4,p2p,33,scatter,1,2,,,         | collective is 'scatter'
            1,device,4,p2p,33,reduce,5,2,,,          | max_bytes is '2'; write a whole number from 5
            1,device,4,p2p,33,reduce,1,6.71E+07,,,   | may have rounded it
            1,device,4,p2p,33,reduce,1,4.000,,,      | thousands or for decimals
            1,device,4,p2p,33,reduce,1,1.024K,,,     | thousands or for decimals
            1,device,4,p2p,33,reduce,1,2,2.5,,       | channels is '2.5'
            1,device,4,p2p,33,reduce,1,2,-1,,        | channels is '-1'
            1,device,4,p2p,33,reduce,1,2,34,,        | from 0 to 33
            1,device,4,p2p,33,reduce,1,2,,100,       | multiple of 32
            1,device,4,p2p,33,reduce,1,2,,,100       | multiple of 128
            1,device,4,p2p,33,reduce,1,2,#REF!,,     | channels is '#REF!'
            1,device,4,p2p,33,reduce,1,1,024,,,,4    | this row has 13 cells
            1,device,4,p2p,33,reduce,1,2             | this row has 8 cells
            1,device,4,,,all_reduce,2048,4096,,,     | line 2 covers 2048 bytes too
            1,device,4,"p2p,33,reduce,1,2,,,         | quote is never closed
            """)
    void aBadRowIsNamedByItsLine(String row, String message) {
        assertThatThrownBy(() -> TableFile.parse("t.csv", HEADER + FIRST + "\n" + row + "\n" + SECOND))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll("t.csv, line 4: ", message);
    }

    @Test
    void aHeaderThatIsMissingMisspeltOrSortedAwayIsRefused() {
        assertThatThrownBy(() -> TableFile.parse("t.csv", FIRST)).hasMessageContaining("no header");
        assertThatThrownBy(() -> TableFile.parse("t.csv", PLAIN.replace("threads", "treads")))
                .hasMessageContaining("line 1: the header has the column threads 0 times");
        assertThatThrownBy(() -> TableFile.parse("t.csv", FIRST + HEADER))
                .hasMessageContaining("line 1: this row stands above the header");
    }

    @Test
    void aDamagedTableIsReadOrRefusedByALine() {
        SplittableRandom random = new SplittableRandom(3);
        String marks = ",;\"\n.e9K -#'";
        for (int round = 0; round < 500; round++) {
            StringBuilder text = new StringBuilder(PLAIN);
            for (int change = 0; change < 2; change++) {
                int at = random.nextInt(HEADER.length() - 5, text.length());
                text.replace(at, at + random.nextInt(2), String.valueOf(marks.charAt(random.nextInt(marks.length()))));
            }
            try {
                TableFile.parse("t.csv", text.toString());
            } catch (IllegalArgumentException refused) {
                assertThat(refused).hasMessageMatching("the tuning table t.csv, line \\d: .+; .+");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"=1+1", "@sum(a1)", "-2", "1e5", "a,\"b\""})
    void whatWeWriteStaysTextAndReadsBack(String name) {
        Rule rule = new Rule(
                new CommunicatorShape(MemoryKind.HOST, 2, name.replace('+', '*'), 1),
                Collective.REDUCE,
                1,
                9,
                Choice.DEFAULT);
        String text = TableFile.format(List.of(new TableRow(rule, 1, 2, "\t" + name + ";=2\n=3")));
        assertThat(TableFile.parse("t.csv", text).byLine().values()).containsExactly(rule);
        List<String> cells = Csv.split(text, ',').get(1).cells();
        assertThat(List.of(cells.get(3), cells.getLast())).allMatch(cell -> cell.matches("['a][^;\n]*"));
    }

    @Test
    void aRowServesOnlyItsRangeOnCommunicatorsOfItsShape() {
        TuningTable table = TableFile.parse("t.csv", PLAIN);
        Tuner.Advisor advisor = table.opened(rank(33));
        assertThat(Stream.of(1024, 1025, 2048, 2049).map(bytes -> advisor.choose(Collective.ALL_REDUCE, bytes)))
                .containsExactly(Choice.DEFAULT, new Choice(2, 64, 0), new Choice(2, 64, 0), Choice.DEFAULT);
        assertThat(advisor.choose(Collective.REDUCE, 2048)).isEqualTo(Choice.DEFAULT);
        assertThat(table.opened(rank(16)).choose(Collective.ALL_REDUCE, 2048)).isEqualTo(Choice.DEFAULT);
    }

    private static Tuner.Rank rank(int channels) {
        Plan plan = new Plan(Engine.RING, MemoryKind.DEVICE, "", List.of(new Plan.Edge(0, 1, "P2P", channels, "")));
        return new Tuner.Rank(1, 4, plan, channels, 256, 32 << 10);
    }
}
