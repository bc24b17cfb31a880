# Generated from Xdpp.g4 by ANTLR 4.13.2
# encoding: utf-8
from antlr4 import *
from io import StringIO
import sys
if sys.version_info[1] > 5:
	from typing import TextIO
else:
	from typing.io import TextIO

def serializedATN():
    return [
        4,1,87,439,2,0,7,0,2,1,7,1,2,2,7,2,2,3,7,3,2,4,7,4,2,5,7,5,2,6,7,
        6,2,7,7,7,2,8,7,8,2,9,7,9,2,10,7,10,2,11,7,11,2,12,7,12,2,13,7,13,
        2,14,7,14,2,15,7,15,2,16,7,16,2,17,7,17,2,18,7,18,2,19,7,19,2,20,
        7,20,2,21,7,21,2,22,7,22,2,23,7,23,2,24,7,24,2,25,7,25,2,26,7,26,
        2,27,7,27,2,28,7,28,2,29,7,29,1,0,5,0,62,8,0,10,0,12,0,65,9,0,1,
        0,1,0,1,1,1,1,1,1,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,
        2,3,2,84,8,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,3,2,97,
        8,2,1,2,1,2,3,2,101,8,2,1,2,3,2,104,8,2,1,2,1,2,1,2,3,2,109,8,2,
        1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,3,2,120,8,2,1,2,1,2,1,2,1,2,
        5,2,126,8,2,10,2,12,2,129,9,2,1,2,3,2,132,8,2,1,3,1,3,1,3,5,3,137,
        8,3,10,3,12,3,140,9,3,1,4,1,4,1,4,1,4,1,4,1,4,1,4,3,4,149,8,4,1,
        5,1,5,1,5,3,5,154,8,5,5,5,156,8,5,10,5,12,5,159,9,5,1,5,1,5,1,6,
        1,6,1,6,1,6,1,6,3,6,168,8,6,1,6,1,6,1,6,3,6,173,8,6,1,6,3,6,176,
        8,6,1,7,1,7,1,8,1,8,1,8,5,8,183,8,8,10,8,12,8,186,9,8,1,9,1,9,1,
        9,1,9,1,9,1,9,5,9,194,8,9,10,9,12,9,197,9,9,1,9,1,9,1,9,3,9,202,
        8,9,1,10,1,10,1,10,1,10,3,10,208,8,10,1,10,1,10,3,10,212,8,10,1,
        11,1,11,1,11,5,11,217,8,11,10,11,12,11,220,9,11,1,12,1,12,1,12,5,
        12,225,8,12,10,12,12,12,228,9,12,1,13,5,13,231,8,13,10,13,12,13,
        234,9,13,1,13,1,13,1,13,1,13,1,13,3,13,241,8,13,1,14,1,14,1,14,1,
        14,1,14,1,14,1,14,3,14,250,8,14,1,14,1,14,1,14,1,14,1,14,1,14,1,
        14,5,14,259,8,14,10,14,12,14,262,9,14,1,14,1,14,3,14,266,8,14,1,
        14,1,14,1,14,3,14,271,8,14,1,14,1,14,1,14,1,14,1,14,3,14,278,8,14,
        1,15,1,15,1,16,1,16,3,16,284,8,16,1,17,1,17,1,17,5,17,289,8,17,10,
        17,12,17,292,9,17,1,18,3,18,295,8,18,1,18,1,18,1,19,1,19,1,19,1,
        19,1,19,1,19,1,19,1,19,1,19,1,19,3,19,309,8,19,1,19,1,19,3,19,313,
        8,19,3,19,315,8,19,1,19,1,19,1,19,1,19,1,19,3,19,322,8,19,1,19,1,
        19,3,19,326,8,19,1,19,1,19,1,19,1,19,3,19,332,8,19,1,20,1,20,1,20,
        1,20,1,20,3,20,339,8,20,1,20,1,20,1,20,3,20,344,8,20,1,20,1,20,1,
        20,1,20,5,20,350,8,20,10,20,12,20,353,9,20,3,20,355,8,20,1,20,1,
        20,3,20,359,8,20,1,21,1,21,1,21,1,21,1,21,3,21,366,8,21,3,21,368,
        8,21,1,22,1,22,1,23,1,23,1,24,1,24,1,24,1,24,1,24,3,24,379,8,24,
        1,24,1,24,1,24,1,24,1,24,3,24,386,8,24,1,24,1,24,1,24,1,24,3,24,
        392,8,24,3,24,394,8,24,1,25,1,25,1,25,1,25,1,25,5,25,401,8,25,10,
        25,12,25,404,9,25,1,26,1,26,1,26,1,26,3,26,410,8,26,1,26,1,26,3,
        26,414,8,26,1,27,1,27,1,27,1,27,1,27,1,27,1,27,1,27,1,27,1,27,5,
        27,426,8,27,10,27,12,27,429,9,27,3,27,431,8,27,1,28,1,28,3,28,435,
        8,28,1,29,1,29,1,29,0,0,30,0,2,4,6,8,10,12,14,16,18,20,22,24,26,
        28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,0,14,2,0,58,58,74,
        74,2,0,34,34,59,59,2,0,5,5,36,36,1,0,78,79,2,0,77,77,83,83,1,0,77,
        78,2,0,39,39,49,49,1,0,12,17,3,0,31,31,34,34,59,59,2,0,22,22,28,
        28,2,0,77,77,80,80,3,0,34,34,41,41,59,59,2,0,77,77,81,81,3,0,21,
        54,56,76,81,81,492,0,63,1,0,0,0,2,68,1,0,0,0,4,131,1,0,0,0,6,133,
        1,0,0,0,8,148,1,0,0,0,10,150,1,0,0,0,12,175,1,0,0,0,14,177,1,0,0,
        0,16,179,1,0,0,0,18,201,1,0,0,0,20,203,1,0,0,0,22,213,1,0,0,0,24,
        221,1,0,0,0,26,232,1,0,0,0,28,277,1,0,0,0,30,279,1,0,0,0,32,283,
        1,0,0,0,34,285,1,0,0,0,36,294,1,0,0,0,38,331,1,0,0,0,40,333,1,0,
        0,0,42,360,1,0,0,0,44,369,1,0,0,0,46,371,1,0,0,0,48,393,1,0,0,0,
        50,395,1,0,0,0,52,409,1,0,0,0,54,430,1,0,0,0,56,434,1,0,0,0,58,436,
        1,0,0,0,60,62,3,4,2,0,61,60,1,0,0,0,62,65,1,0,0,0,63,61,1,0,0,0,
        63,64,1,0,0,0,64,66,1,0,0,0,65,63,1,0,0,0,66,67,5,0,0,1,67,1,1,0,
        0,0,68,69,3,50,25,0,69,70,5,0,0,1,70,3,1,0,0,0,71,72,5,48,0,0,72,
        132,5,83,0,0,73,74,5,67,0,0,74,75,3,56,28,0,75,76,5,1,0,0,76,77,
        3,6,3,0,77,132,1,0,0,0,78,79,5,35,0,0,79,80,5,67,0,0,80,83,3,56,
        28,0,81,82,5,68,0,0,82,84,5,77,0,0,83,81,1,0,0,0,83,84,1,0,0,0,84,
        132,1,0,0,0,85,86,5,51,0,0,86,87,3,56,28,0,87,88,5,1,0,0,88,89,3,
        22,11,0,89,132,1,0,0,0,90,91,5,65,0,0,91,92,3,56,28,0,92,93,5,2,
        0,0,93,96,3,38,19,0,94,95,5,46,0,0,95,97,3,22,11,0,96,94,1,0,0,0,
        96,97,1,0,0,0,97,100,1,0,0,0,98,99,7,0,0,0,99,101,3,40,20,0,100,
        98,1,0,0,0,100,101,1,0,0,0,101,103,1,0,0,0,102,104,5,52,0,0,103,
        102,1,0,0,0,103,104,1,0,0,0,104,132,1,0,0,0,105,106,5,33,0,0,106,
        108,7,1,0,0,107,109,5,52,0,0,108,107,1,0,0,0,108,109,1,0,0,0,109,
        132,1,0,0,0,110,111,5,56,0,0,111,112,5,46,0,0,112,132,3,22,11,0,
        113,114,5,25,0,0,114,115,5,83,0,0,115,116,5,2,0,0,116,119,3,46,23,
        0,117,118,5,46,0,0,118,120,3,22,11,0,119,117,1,0,0,0,119,120,1,0,
        0,0,120,132,1,0,0,0,121,122,5,71,0,0,122,123,5,83,0,0,123,127,5,
        3,0,0,124,126,3,48,24,0,125,124,1,0,0,0,126,129,1,0,0,0,127,125,
        1,0,0,0,127,128,1,0,0,0,128,130,1,0,0,0,129,127,1,0,0,0,130,132,
        5,4,0,0,131,71,1,0,0,0,131,73,1,0,0,0,131,78,1,0,0,0,131,85,1,0,
        0,0,131,90,1,0,0,0,131,105,1,0,0,0,131,110,1,0,0,0,131,113,1,0,0,
        0,131,121,1,0,0,0,132,5,1,0,0,0,133,138,3,8,4,0,134,135,7,2,0,0,
        135,137,3,8,4,0,136,134,1,0,0,0,137,140,1,0,0,0,138,136,1,0,0,0,
        138,139,1,0,0,0,139,7,1,0,0,0,140,138,1,0,0,0,141,149,3,16,8,0,142,
        149,3,10,5,0,143,144,5,6,0,0,144,145,3,6,3,0,145,146,5,7,0,0,146,
        149,1,0,0,0,147,149,3,56,28,0,148,141,1,0,0,0,148,142,1,0,0,0,148,
        143,1,0,0,0,148,147,1,0,0,0,149,9,1,0,0,0,150,157,5,3,0,0,151,153,
        3,12,6,0,152,154,5,8,0,0,153,152,1,0,0,0,153,154,1,0,0,0,154,156,
        1,0,0,0,155,151,1,0,0,0,156,159,1,0,0,0,157,155,1,0,0,0,157,158,
        1,0,0,0,158,160,1,0,0,0,159,157,1,0,0,0,160,161,5,4,0,0,161,11,1,
        0,0,0,162,167,3,14,7,0,163,164,5,9,0,0,164,168,5,77,0,0,165,166,
        5,10,0,0,166,168,3,14,7,0,167,163,1,0,0,0,167,165,1,0,0,0,167,168,
        1,0,0,0,168,176,1,0,0,0,169,172,5,77,0,0,170,171,5,10,0,0,171,173,
        5,77,0,0,172,170,1,0,0,0,172,173,1,0,0,0,173,176,1,0,0,0,174,176,
        3,56,28,0,175,162,1,0,0,0,175,169,1,0,0,0,175,174,1,0,0,0,176,13,
        1,0,0,0,177,178,7,3,0,0,178,15,1,0,0,0,179,180,5,38,0,0,180,184,
        5,83,0,0,181,183,3,18,9,0,182,181,1,0,0,0,183,186,1,0,0,0,184,182,
        1,0,0,0,184,185,1,0,0,0,185,17,1,0,0,0,186,184,1,0,0,0,187,188,5,
        37,0,0,188,202,7,4,0,0,189,190,5,76,0,0,190,195,3,20,10,0,191,192,
        5,24,0,0,192,194,3,20,10,0,193,191,1,0,0,0,194,197,1,0,0,0,195,193,
        1,0,0,0,195,196,1,0,0,0,196,202,1,0,0,0,197,195,1,0,0,0,198,199,
        5,54,0,0,199,202,5,77,0,0,200,202,5,50,0,0,201,187,1,0,0,0,201,189,
        1,0,0,0,201,198,1,0,0,0,201,200,1,0,0,0,202,19,1,0,0,0,203,204,7,
        4,0,0,204,211,3,30,15,0,205,212,5,83,0,0,206,208,5,10,0,0,207,206,
        1,0,0,0,207,208,1,0,0,0,208,209,1,0,0,0,209,212,7,5,0,0,210,212,
        3,56,28,0,211,205,1,0,0,0,211,207,1,0,0,0,211,210,1,0,0,0,212,21,
        1,0,0,0,213,218,3,24,12,0,214,215,5,57,0,0,215,217,3,24,12,0,216,
        214,1,0,0,0,217,220,1,0,0,0,218,216,1,0,0,0,218,219,1,0,0,0,219,
        23,1,0,0,0,220,218,1,0,0,0,221,226,3,26,13,0,222,223,5,24,0,0,223,
        225,3,26,13,0,224,222,1,0,0,0,225,228,1,0,0,0,226,224,1,0,0,0,226,
        227,1,0,0,0,227,25,1,0,0,0,228,226,1,0,0,0,229,231,5,55,0,0,230,
        229,1,0,0,0,231,234,1,0,0,0,232,230,1,0,0,0,232,233,1,0,0,0,233,
        240,1,0,0,0,234,232,1,0,0,0,235,241,3,28,14,0,236,237,5,6,0,0,237,
        238,3,22,11,0,238,239,5,7,0,0,239,241,1,0,0,0,240,235,1,0,0,0,240,
        236,1,0,0,0,241,27,1,0,0,0,242,243,5,60,0,0,243,244,5,26,0,0,244,
        245,5,77,0,0,245,246,3,30,15,0,246,249,3,36,18,0,247,248,5,53,0,
        0,248,250,3,36,18,0,249,247,1,0,0,0,249,250,1,0,0,0,250,278,1,0,
        0,0,251,252,5,42,0,0,252,278,7,6,0,0,253,254,3,32,16,0,254,255,3,
        30,15,0,255,260,3,12,6,0,256,257,5,11,0,0,257,259,3,32,16,0,258,
        256,1,0,0,0,259,262,1,0,0,0,260,258,1,0,0,0,260,261,1,0,0,0,261,
        278,1,0,0,0,262,260,1,0,0,0,263,265,3,32,16,0,264,266,5,55,0,0,265,
        264,1,0,0,0,265,266,1,0,0,0,266,267,1,0,0,0,267,270,5,47,0,0,268,
        271,3,10,5,0,269,271,3,12,6,0,270,268,1,0,0,0,270,269,1,0,0,0,271,
        278,1,0,0,0,272,273,3,32,16,0,273,274,5,43,0,0,274,275,3,34,17,0,
        275,278,1,0,0,0,276,278,3,32,16,0,277,242,1,0,0,0,277,251,1,0,0,
        0,277,253,1,0,0,0,277,263,1,0,0,0,277,272,1,0,0,0,277,276,1,0,0,
        0,278,29,1,0,0,0,279,280,7,7,0,0,280,31,1,0,0,0,281,284,5,82,0,0,
        282,284,3,58,29,0,283,281,1,0,0,0,283,282,1,0,0,0,284,33,1,0,0,0,
        285,290,3,56,28,0,286,287,5,11,0,0,287,289,3,56,28,0,288,286,1,0,
        0,0,289,292,1,0,0,0,290,288,1,0,0,0,290,291,1,0,0,0,291,35,1,0,0,
        0,292,290,1,0,0,0,293,295,5,44,0,0,294,293,1,0,0,0,294,295,1,0,0,
        0,295,296,1,0,0,0,296,297,5,83,0,0,297,37,1,0,0,0,298,332,7,8,0,
        0,299,300,7,9,0,0,300,301,3,56,28,0,301,302,5,40,0,0,302,303,3,44,
        22,0,303,332,1,0,0,0,304,314,5,70,0,0,305,315,5,23,0,0,306,307,5,
        66,0,0,307,309,3,44,22,0,308,306,1,0,0,0,308,309,1,0,0,0,309,312,
        1,0,0,0,310,311,5,45,0,0,311,313,3,44,22,0,312,310,1,0,0,0,312,313,
        1,0,0,0,313,315,1,0,0,0,314,305,1,0,0,0,314,308,1,0,0,0,315,332,
        1,0,0,0,316,317,5,69,0,0,317,318,5,32,0,0,318,321,3,10,5,0,319,320,
        5,30,0,0,320,322,3,56,28,0,321,319,1,0,0,0,321,322,1,0,0,0,322,325,
        1,0,0,0,323,324,5,63,0,0,324,326,5,77,0,0,325,323,1,0,0,0,325,326,
        1,0,0,0,326,332,1,0,0,0,327,328,5,64,0,0,328,332,5,83,0,0,329,330,
        5,27,0,0,330,332,3,56,28,0,331,298,1,0,0,0,331,299,1,0,0,0,331,304,
        1,0,0,0,331,316,1,0,0,0,331,327,1,0,0,0,331,329,1,0,0,0,332,39,1,
        0,0,0,333,343,3,44,22,0,334,335,5,9,0,0,335,338,3,56,28,0,336,337,
        5,29,0,0,337,339,3,44,22,0,338,336,1,0,0,0,338,339,1,0,0,0,339,344,
        1,0,0,0,340,341,5,62,0,0,341,342,5,47,0,0,342,344,3,44,22,0,343,
        334,1,0,0,0,343,340,1,0,0,0,344,354,1,0,0,0,345,346,5,61,0,0,346,
        351,3,42,21,0,347,348,5,8,0,0,348,350,3,42,21,0,349,347,1,0,0,0,
        350,353,1,0,0,0,351,349,1,0,0,0,351,352,1,0,0,0,352,355,1,0,0,0,
        353,351,1,0,0,0,354,345,1,0,0,0,354,355,1,0,0,0,355,358,1,0,0,0,
        356,357,5,73,0,0,357,359,5,77,0,0,358,356,1,0,0,0,358,359,1,0,0,
        0,359,41,1,0,0,0,360,367,3,56,28,0,361,362,5,9,0,0,362,365,5,77,
        0,0,363,364,5,9,0,0,364,366,5,77,0,0,365,363,1,0,0,0,365,366,1,0,
        0,0,366,368,1,0,0,0,367,361,1,0,0,0,367,368,1,0,0,0,368,43,1,0,0,
        0,369,370,7,10,0,0,370,45,1,0,0,0,371,372,7,11,0,0,372,47,1,0,0,
        0,373,374,5,21,0,0,374,375,3,56,28,0,375,378,3,12,6,0,376,377,5,
        40,0,0,377,379,3,44,22,0,378,376,1,0,0,0,378,379,1,0,0,0,379,394,
        1,0,0,0,380,381,5,75,0,0,381,394,3,44,22,0,382,385,3,50,25,0,383,
        384,5,72,0,0,384,386,5,77,0,0,385,383,1,0,0,0,385,386,1,0,0,0,386,
        387,1,0,0,0,387,388,5,18,0,0,388,391,3,46,23,0,389,390,5,30,0,0,
        390,392,3,56,28,0,391,389,1,0,0,0,391,392,1,0,0,0,392,394,1,0,0,
        0,393,373,1,0,0,0,393,380,1,0,0,0,393,382,1,0,0,0,394,49,1,0,0,0,
        395,396,7,12,0,0,396,397,3,52,26,0,397,398,5,16,0,0,398,402,3,52,
        26,0,399,401,3,54,27,0,400,399,1,0,0,0,401,404,1,0,0,0,402,400,1,
        0,0,0,402,403,1,0,0,0,403,51,1,0,0,0,404,402,1,0,0,0,405,410,3,14,
        7,0,406,407,5,19,0,0,407,408,5,79,0,0,408,410,5,20,0,0,409,405,1,
        0,0,0,409,406,1,0,0,0,410,413,1,0,0,0,411,412,5,2,0,0,412,414,5,
        77,0,0,413,411,1,0,0,0,413,414,1,0,0,0,414,53,1,0,0,0,415,416,5,
        60,0,0,416,431,3,36,18,0,417,431,5,77,0,0,418,431,5,64,0,0,419,431,
        5,42,0,0,420,431,5,39,0,0,421,431,5,49,0,0,422,427,5,81,0,0,423,
        424,5,11,0,0,424,426,5,81,0,0,425,423,1,0,0,0,426,429,1,0,0,0,427,
        425,1,0,0,0,427,428,1,0,0,0,428,431,1,0,0,0,429,427,1,0,0,0,430,
        415,1,0,0,0,430,417,1,0,0,0,430,418,1,0,0,0,430,419,1,0,0,0,430,
        420,1,0,0,0,430,421,1,0,0,0,430,422,1,0,0,0,431,55,1,0,0,0,432,435,
        3,58,29,0,433,435,5,55,0,0,434,432,1,0,0,0,434,433,1,0,0,0,435,57,
        1,0,0,0,436,437,7,13,0,0,437,59,1,0,0,0,56,63,83,96,100,103,108,
        119,127,131,138,148,153,157,167,172,175,184,195,201,207,211,218,
        226,232,240,249,260,265,270,277,283,290,294,308,312,314,321,325,
        331,338,343,351,354,358,365,367,378,385,391,393,402,409,413,427,
        430,434
    ]

class XdppParser ( Parser ):

    grammarFileName = "Xdpp.g4"

    atn = ATNDeserializer().deserialize(serializedATN())

    decisionsToDFA = [ DFA(ds, i) for i, ds in enumerate(atn.decisionToState) ]

    sharedContextCache = PredictionContextCache()

    literalNames = [ "<INVALID>", "'='", "':'", "'{'", "'}'", "'+'", "'('", 
                     "')'", "','", "'/'", "'-'", "'|'", "'=='", "'!='", 
                     "'<'", "'<='", "'>'", "'>='", "'=>'", "'['", "']'", 
                     "'add'", "'admit'", "'always'", "'and'", "'assert'", 
                     "'at'", "'balance'", "'ban'", "'burst'", "'by'", "'count'", 
                     "'cpus'", "'default'", "'drop'", "'dynamic'", "'except'", 
                     "'field'", "'file'", "'first'", "'for'", "'forward'", 
                     "'fragment'", "'has'", "'hex'", "'hold'", "'if'", "'in'", 
                     "'include'", "'later'", "'lenient'", "'let'", "'log'", 
                     "'mask'", "'min'", "'not'", "'notrack'", "'or'", "'over'", 
                     "'pass'", "'payload'", "'per'", "'ports'", "'queue'", 
                     "'redirect'", "'rule'", "'sample'", "'set'", "'size'", 
                     "'steer'", "'syncookie'", "'test'", "'times'", "'track'", 
                     "'under'", "'wait'", "'where'" ]

    symbolicNames = [ "<INVALID>", "<INVALID>", "<INVALID>", "<INVALID>", 
                      "<INVALID>", "<INVALID>", "<INVALID>", "<INVALID>", 
                      "<INVALID>", "<INVALID>", "<INVALID>", "<INVALID>", 
                      "<INVALID>", "<INVALID>", "<INVALID>", "<INVALID>", 
                      "<INVALID>", "<INVALID>", "<INVALID>", "<INVALID>", 
                      "<INVALID>", "ADD", "ADMIT", "ALWAYS", "AND", "ASSERT", 
                      "AT", "BALANCE", "BAN", "BURST", "BY", "COUNT", "CPUS", 
                      "DEFAULT", "DROP", "DYNAMIC", "EXCEPT", "FIELD", "FILE", 
                      "FIRST", "FOR", "FORWARD", "FRAGMENT", "HAS", "HEX", 
                      "HOLD", "IF", "IN", "INCLUDE", "LATER", "LENIENT", 
                      "LET", "LOG", "MASK", "MIN", "NOT", "NOTRACK", "OR", 
                      "OVER", "PASS", "PAYLOAD", "PER", "PORTS", "QUEUE", 
                      "REDIRECT", "RULE", "SAMPLE", "SET", "SIZE", "STEER", 
                      "SYNCOOKIE", "TEST", "TIMES", "TRACK", "UNDER", "WAIT", 
                      "WHERE", "NUMBER", "IPV4", "IPV6", "QUANTITY", "NAME", 
                      "DOTTED_NAME", "STRING", "COMMENT", "SPACE", "OPEN_STRING", 
                      "STRAY" ]

    RULE_policy = 0
    RULE_lonePacket = 1
    RULE_statement = 2
    RULE_setExpression = 3
    RULE_setTerm = 4
    RULE_literal = 5
    RULE_item = 6
    RULE_address = 7
    RULE_listFile = 8
    RULE_listOption = 9
    RULE_listFilter = 10
    RULE_condition = 11
    RULE_conjunction = 12
    RULE_negation = 13
    RULE_comparison = 14
    RULE_comparator = 15
    RULE_operand = 16
    RULE_flags = 17
    RULE_data = 18
    RULE_action = 19
    RULE_meter = 20
    RULE_meterKey = 21
    RULE_amount = 22
    RULE_verdict = 23
    RULE_step = 24
    RULE_packet = 25
    RULE_endpoint = 26
    RULE_detail = 27
    RULE_name = 28
    RULE_word = 29

    ruleNames =  [ "policy", "lonePacket", "statement", "setExpression", 
                   "setTerm", "literal", "item", "address", "listFile", 
                   "listOption", "listFilter", "condition", "conjunction", 
                   "negation", "comparison", "comparator", "operand", "flags", 
                   "data", "action", "meter", "meterKey", "amount", "verdict", 
                   "step", "packet", "endpoint", "detail", "name", "word" ]

    EOF = Token.EOF
    T__0=1
    T__1=2
    T__2=3
    T__3=4
    T__4=5
    T__5=6
    T__6=7
    T__7=8
    T__8=9
    T__9=10
    T__10=11
    T__11=12
    T__12=13
    T__13=14
    T__14=15
    T__15=16
    T__16=17
    T__17=18
    T__18=19
    T__19=20
    ADD=21
    ADMIT=22
    ALWAYS=23
    AND=24
    ASSERT=25
    AT=26
    BALANCE=27
    BAN=28
    BURST=29
    BY=30
    COUNT=31
    CPUS=32
    DEFAULT=33
    DROP=34
    DYNAMIC=35
    EXCEPT=36
    FIELD=37
    FILE=38
    FIRST=39
    FOR=40
    FORWARD=41
    FRAGMENT=42
    HAS=43
    HEX=44
    HOLD=45
    IF=46
    IN=47
    INCLUDE=48
    LATER=49
    LENIENT=50
    LET=51
    LOG=52
    MASK=53
    MIN=54
    NOT=55
    NOTRACK=56
    OR=57
    OVER=58
    PASS=59
    PAYLOAD=60
    PER=61
    PORTS=62
    QUEUE=63
    REDIRECT=64
    RULE=65
    SAMPLE=66
    SET=67
    SIZE=68
    STEER=69
    SYNCOOKIE=70
    TEST=71
    TIMES=72
    TRACK=73
    UNDER=74
    WAIT=75
    WHERE=76
    NUMBER=77
    IPV4=78
    IPV6=79
    QUANTITY=80
    NAME=81
    DOTTED_NAME=82
    STRING=83
    COMMENT=84
    SPACE=85
    OPEN_STRING=86
    STRAY=87

    def __init__(self, input:TokenStream, output:TextIO = sys.stdout):
        super().__init__(input, output)
        self.checkVersion("4.13.2")
        self._interp = ParserATNSimulator(self, self.atn, self.decisionsToDFA, self.sharedContextCache)
        self._predicates = None




    class PolicyContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def EOF(self):
            return self.getToken(XdppParser.EOF, 0)

        def statement(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.StatementContext)
            else:
                return self.getTypedRuleContext(XdppParser.StatementContext,i)


        def getRuleIndex(self):
            return XdppParser.RULE_policy




    def policy(self):

        localctx = XdppParser.PolicyContext(self, self._ctx, self.state)
        self.enterRule(localctx, 0, self.RULE_policy)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 63
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while ((((_la - 25)) & ~0x3f) == 0 and ((1 << (_la - 25)) & 75868525298945) != 0):
                self.state = 60
                self.statement()
                self.state = 65
                self._errHandler.sync(self)
                _la = self._input.LA(1)

            self.state = 66
            self.match(XdppParser.EOF)
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class LonePacketContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def packet(self):
            return self.getTypedRuleContext(XdppParser.PacketContext,0)


        def EOF(self):
            return self.getToken(XdppParser.EOF, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_lonePacket




    def lonePacket(self):

        localctx = XdppParser.LonePacketContext(self, self._ctx, self.state)
        self.enterRule(localctx, 2, self.RULE_lonePacket)
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 68
            self.packet()
            self.state = 69
            self.match(XdppParser.EOF)
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class StatementContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser


        def getRuleIndex(self):
            return XdppParser.RULE_statement

     
        def copyFrom(self, ctx:ParserRuleContext):
            super().copyFrom(ctx)



    class IncludeContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def INCLUDE(self):
            return self.getToken(XdppParser.INCLUDE, 0)
        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)


    class DefaultContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def DEFAULT(self):
            return self.getToken(XdppParser.DEFAULT, 0)
        def PASS(self):
            return self.getToken(XdppParser.PASS, 0)
        def DROP(self):
            return self.getToken(XdppParser.DROP, 0)
        def LOG(self):
            return self.getToken(XdppParser.LOG, 0)


    class TestContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def TEST(self):
            return self.getToken(XdppParser.TEST, 0)
        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)
        def step(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.StepContext)
            else:
                return self.getTypedRuleContext(XdppParser.StepContext,i)



    class NotrackContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def NOTRACK(self):
            return self.getToken(XdppParser.NOTRACK, 0)
        def IF(self):
            return self.getToken(XdppParser.IF, 0)
        def condition(self):
            return self.getTypedRuleContext(XdppParser.ConditionContext,0)



    class NamedRuleContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def RULE(self):
            return self.getToken(XdppParser.RULE, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def action(self):
            return self.getTypedRuleContext(XdppParser.ActionContext,0)

        def IF(self):
            return self.getToken(XdppParser.IF, 0)
        def condition(self):
            return self.getTypedRuleContext(XdppParser.ConditionContext,0)

        def meter(self):
            return self.getTypedRuleContext(XdppParser.MeterContext,0)

        def LOG(self):
            return self.getToken(XdppParser.LOG, 0)
        def OVER(self):
            return self.getToken(XdppParser.OVER, 0)
        def UNDER(self):
            return self.getToken(XdppParser.UNDER, 0)


    class LetContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def LET(self):
            return self.getToken(XdppParser.LET, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def condition(self):
            return self.getTypedRuleContext(XdppParser.ConditionContext,0)



    class AssertionContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def ASSERT(self):
            return self.getToken(XdppParser.ASSERT, 0)
        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)
        def verdict(self):
            return self.getTypedRuleContext(XdppParser.VerdictContext,0)

        def IF(self):
            return self.getToken(XdppParser.IF, 0)
        def condition(self):
            return self.getTypedRuleContext(XdppParser.ConditionContext,0)



    class StaticSetContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def SET(self):
            return self.getToken(XdppParser.SET, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def setExpression(self):
            return self.getTypedRuleContext(XdppParser.SetExpressionContext,0)



    class DynamicSetContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def DYNAMIC(self):
            return self.getToken(XdppParser.DYNAMIC, 0)
        def SET(self):
            return self.getToken(XdppParser.SET, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def SIZE(self):
            return self.getToken(XdppParser.SIZE, 0)
        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)



    def statement(self):

        localctx = XdppParser.StatementContext(self, self._ctx, self.state)
        self.enterRule(localctx, 4, self.RULE_statement)
        self._la = 0 # Token type
        try:
            self.state = 131
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [48]:
                localctx = XdppParser.IncludeContext(self, localctx)
                self.enterOuterAlt(localctx, 1)
                self.state = 71
                self.match(XdppParser.INCLUDE)
                self.state = 72
                self.match(XdppParser.STRING)
                pass
            elif token in [67]:
                localctx = XdppParser.StaticSetContext(self, localctx)
                self.enterOuterAlt(localctx, 2)
                self.state = 73
                self.match(XdppParser.SET)
                self.state = 74
                self.name()
                self.state = 75
                self.match(XdppParser.T__0)
                self.state = 76
                self.setExpression()
                pass
            elif token in [35]:
                localctx = XdppParser.DynamicSetContext(self, localctx)
                self.enterOuterAlt(localctx, 3)
                self.state = 78
                self.match(XdppParser.DYNAMIC)
                self.state = 79
                self.match(XdppParser.SET)
                self.state = 80
                self.name()
                self.state = 83
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==68:
                    self.state = 81
                    self.match(XdppParser.SIZE)
                    self.state = 82
                    self.match(XdppParser.NUMBER)


                pass
            elif token in [51]:
                localctx = XdppParser.LetContext(self, localctx)
                self.enterOuterAlt(localctx, 4)
                self.state = 85
                self.match(XdppParser.LET)
                self.state = 86
                self.name()
                self.state = 87
                self.match(XdppParser.T__0)
                self.state = 88
                self.condition()
                pass
            elif token in [65]:
                localctx = XdppParser.NamedRuleContext(self, localctx)
                self.enterOuterAlt(localctx, 5)
                self.state = 90
                self.match(XdppParser.RULE)
                self.state = 91
                self.name()
                self.state = 92
                self.match(XdppParser.T__1)
                self.state = 93
                self.action()
                self.state = 96
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==46:
                    self.state = 94
                    self.match(XdppParser.IF)
                    self.state = 95
                    self.condition()


                self.state = 100
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==58 or _la==74:
                    self.state = 98
                    _la = self._input.LA(1)
                    if not(_la==58 or _la==74):
                        self._errHandler.recoverInline(self)
                    else:
                        self._errHandler.reportMatch(self)
                        self.consume()
                    self.state = 99
                    self.meter()


                self.state = 103
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==52:
                    self.state = 102
                    self.match(XdppParser.LOG)


                pass
            elif token in [33]:
                localctx = XdppParser.DefaultContext(self, localctx)
                self.enterOuterAlt(localctx, 6)
                self.state = 105
                self.match(XdppParser.DEFAULT)
                self.state = 106
                _la = self._input.LA(1)
                if not(_la==34 or _la==59):
                    self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                self.state = 108
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==52:
                    self.state = 107
                    self.match(XdppParser.LOG)


                pass
            elif token in [56]:
                localctx = XdppParser.NotrackContext(self, localctx)
                self.enterOuterAlt(localctx, 7)
                self.state = 110
                self.match(XdppParser.NOTRACK)
                self.state = 111
                self.match(XdppParser.IF)
                self.state = 112
                self.condition()
                pass
            elif token in [25]:
                localctx = XdppParser.AssertionContext(self, localctx)
                self.enterOuterAlt(localctx, 8)
                self.state = 113
                self.match(XdppParser.ASSERT)
                self.state = 114
                self.match(XdppParser.STRING)
                self.state = 115
                self.match(XdppParser.T__1)
                self.state = 116
                self.verdict()
                self.state = 119
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==46:
                    self.state = 117
                    self.match(XdppParser.IF)
                    self.state = 118
                    self.condition()


                pass
            elif token in [71]:
                localctx = XdppParser.TestContext(self, localctx)
                self.enterOuterAlt(localctx, 9)
                self.state = 121
                self.match(XdppParser.TEST)
                self.state = 122
                self.match(XdppParser.STRING)
                self.state = 123
                self.match(XdppParser.T__2)
                self.state = 127
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                while ((((_la - 21)) & ~0x3f) == 0 and ((1 << (_la - 21)) & 1242993497154256897) != 0):
                    self.state = 124
                    self.step()
                    self.state = 129
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)

                self.state = 130
                self.match(XdppParser.T__3)
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class SetExpressionContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser
            self.s5 = None # Token
            self.operators = list() # of Tokens
            self._EXCEPT = None # Token
            self._tset219 = None # Token

        def setTerm(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.SetTermContext)
            else:
                return self.getTypedRuleContext(XdppParser.SetTermContext,i)


        def EXCEPT(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.EXCEPT)
            else:
                return self.getToken(XdppParser.EXCEPT, i)

        def getRuleIndex(self):
            return XdppParser.RULE_setExpression




    def setExpression(self):

        localctx = XdppParser.SetExpressionContext(self, self._ctx, self.state)
        self.enterRule(localctx, 6, self.RULE_setExpression)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 133
            self.setTerm()
            self.state = 138
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while _la==5 or _la==36:
                self.state = 134
                localctx._tset219 = self._input.LT(1)
                _la = self._input.LA(1)
                if not(_la==5 or _la==36):
                    localctx._tset219 = self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                localctx.operators.append(localctx._tset219)
                self.state = 135
                self.setTerm()
                self.state = 140
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class SetTermContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def listFile(self):
            return self.getTypedRuleContext(XdppParser.ListFileContext,0)


        def literal(self):
            return self.getTypedRuleContext(XdppParser.LiteralContext,0)


        def setExpression(self):
            return self.getTypedRuleContext(XdppParser.SetExpressionContext,0)


        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)


        def getRuleIndex(self):
            return XdppParser.RULE_setTerm




    def setTerm(self):

        localctx = XdppParser.SetTermContext(self, self._ctx, self.state)
        self.enterRule(localctx, 8, self.RULE_setTerm)
        try:
            self.state = 148
            self._errHandler.sync(self)
            la_ = self._interp.adaptivePredict(self._input,10,self._ctx)
            if la_ == 1:
                self.enterOuterAlt(localctx, 1)
                self.state = 141
                self.listFile()
                pass

            elif la_ == 2:
                self.enterOuterAlt(localctx, 2)
                self.state = 142
                self.literal()
                pass

            elif la_ == 3:
                self.enterOuterAlt(localctx, 3)
                self.state = 143
                self.match(XdppParser.T__5)
                self.state = 144
                self.setExpression()
                self.state = 145
                self.match(XdppParser.T__6)
                pass

            elif la_ == 4:
                self.enterOuterAlt(localctx, 4)
                self.state = 147
                self.name()
                pass


        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class LiteralContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def item(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.ItemContext)
            else:
                return self.getTypedRuleContext(XdppParser.ItemContext,i)


        def getRuleIndex(self):
            return XdppParser.RULE_literal




    def literal(self):

        localctx = XdppParser.LiteralContext(self, self._ctx, self.state)
        self.enterRule(localctx, 10, self.RULE_literal)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 150
            self.match(XdppParser.T__2)
            self.state = 157
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while ((((_la - 21)) & ~0x3f) == 0 and ((1 << (_la - 21)) & 1729382256910270463) != 0):
                self.state = 151
                self.item()
                self.state = 153
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==8:
                    self.state = 152
                    self.match(XdppParser.T__7)


                self.state = 159
                self._errHandler.sync(self)
                _la = self._input.LA(1)

            self.state = 160
            self.match(XdppParser.T__3)
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ItemContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def address(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.AddressContext)
            else:
                return self.getTypedRuleContext(XdppParser.AddressContext,i)


        def NUMBER(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NUMBER)
            else:
                return self.getToken(XdppParser.NUMBER, i)

        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)


        def getRuleIndex(self):
            return XdppParser.RULE_item




    def item(self):

        localctx = XdppParser.ItemContext(self, self._ctx, self.state)
        self.enterRule(localctx, 12, self.RULE_item)
        self._la = 0 # Token type
        try:
            self.state = 175
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [78, 79]:
                self.enterOuterAlt(localctx, 1)
                self.state = 162
                self.address()
                self.state = 167
                self._errHandler.sync(self)
                token = self._input.LA(1)
                if token in [9]:
                    self.state = 163
                    self.match(XdppParser.T__8)
                    self.state = 164
                    self.match(XdppParser.NUMBER)
                    pass
                elif token in [10]:
                    self.state = 165
                    self.match(XdppParser.T__9)
                    self.state = 166
                    self.address()
                    pass
                elif token in [-1, 4, 7, 8, 11, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 81]:
                    pass
                else:
                    pass
                pass
            elif token in [77]:
                self.enterOuterAlt(localctx, 2)
                self.state = 169
                self.match(XdppParser.NUMBER)
                self.state = 172
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==10:
                    self.state = 170
                    self.match(XdppParser.T__9)
                    self.state = 171
                    self.match(XdppParser.NUMBER)


                pass
            elif token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 81]:
                self.enterOuterAlt(localctx, 3)
                self.state = 174
                self.name()
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class AddressContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def IPV4(self):
            return self.getToken(XdppParser.IPV4, 0)

        def IPV6(self):
            return self.getToken(XdppParser.IPV6, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_address




    def address(self):

        localctx = XdppParser.AddressContext(self, self._ctx, self.state)
        self.enterRule(localctx, 14, self.RULE_address)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 177
            _la = self._input.LA(1)
            if not(_la==78 or _la==79):
                self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ListFileContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def FILE(self):
            return self.getToken(XdppParser.FILE, 0)

        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)

        def listOption(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.ListOptionContext)
            else:
                return self.getTypedRuleContext(XdppParser.ListOptionContext,i)


        def getRuleIndex(self):
            return XdppParser.RULE_listFile




    def listFile(self):

        localctx = XdppParser.ListFileContext(self, self._ctx, self.state)
        self.enterRule(localctx, 16, self.RULE_listFile)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 179
            self.match(XdppParser.FILE)
            self.state = 180
            self.match(XdppParser.STRING)
            self.state = 184
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while ((((_la - 37)) & ~0x3f) == 0 and ((1 << (_la - 37)) & 549755953153) != 0):
                self.state = 181
                self.listOption()
                self.state = 186
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ListOptionContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser
            self.key = None # Token

        def FIELD(self):
            return self.getToken(XdppParser.FIELD, 0)

        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)

        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def WHERE(self):
            return self.getToken(XdppParser.WHERE, 0)

        def listFilter(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.ListFilterContext)
            else:
                return self.getTypedRuleContext(XdppParser.ListFilterContext,i)


        def AND(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.AND)
            else:
                return self.getToken(XdppParser.AND, i)

        def MIN(self):
            return self.getToken(XdppParser.MIN, 0)

        def LENIENT(self):
            return self.getToken(XdppParser.LENIENT, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_listOption




    def listOption(self):

        localctx = XdppParser.ListOptionContext(self, self._ctx, self.state)
        self.enterRule(localctx, 18, self.RULE_listOption)
        self._la = 0 # Token type
        try:
            self.state = 201
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [37]:
                self.enterOuterAlt(localctx, 1)
                self.state = 187
                self.match(XdppParser.FIELD)
                self.state = 188
                localctx.key = self._input.LT(1)
                _la = self._input.LA(1)
                if not(_la==77 or _la==83):
                    localctx.key = self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                pass
            elif token in [76]:
                self.enterOuterAlt(localctx, 2)
                self.state = 189
                self.match(XdppParser.WHERE)
                self.state = 190
                self.listFilter()
                self.state = 195
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                while _la==24:
                    self.state = 191
                    self.match(XdppParser.AND)
                    self.state = 192
                    self.listFilter()
                    self.state = 197
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)

                pass
            elif token in [54]:
                self.enterOuterAlt(localctx, 3)
                self.state = 198
                self.match(XdppParser.MIN)
                self.state = 199
                self.match(XdppParser.NUMBER)
                pass
            elif token in [50]:
                self.enterOuterAlt(localctx, 4)
                self.state = 200
                self.match(XdppParser.LENIENT)
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ListFilterContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser
            self.key = None # Token

        def comparator(self):
            return self.getTypedRuleContext(XdppParser.ComparatorContext,0)


        def STRING(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.STRING)
            else:
                return self.getToken(XdppParser.STRING, i)

        def NUMBER(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NUMBER)
            else:
                return self.getToken(XdppParser.NUMBER, i)

        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)


        def IPV4(self):
            return self.getToken(XdppParser.IPV4, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_listFilter




    def listFilter(self):

        localctx = XdppParser.ListFilterContext(self, self._ctx, self.state)
        self.enterRule(localctx, 20, self.RULE_listFilter)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 203
            localctx.key = self._input.LT(1)
            _la = self._input.LA(1)
            if not(_la==77 or _la==83):
                localctx.key = self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
            self.state = 204
            self.comparator()
            self.state = 211
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [83]:
                self.state = 205
                self.match(XdppParser.STRING)
                pass
            elif token in [10, 77, 78]:
                self.state = 207
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==10:
                    self.state = 206
                    self.match(XdppParser.T__9)


                self.state = 209
                _la = self._input.LA(1)
                if not(_la==77 or _la==78):
                    self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                pass
            elif token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 81]:
                self.state = 210
                self.name()
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ConditionContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def conjunction(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.ConjunctionContext)
            else:
                return self.getTypedRuleContext(XdppParser.ConjunctionContext,i)


        def OR(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.OR)
            else:
                return self.getToken(XdppParser.OR, i)

        def getRuleIndex(self):
            return XdppParser.RULE_condition




    def condition(self):

        localctx = XdppParser.ConditionContext(self, self._ctx, self.state)
        self.enterRule(localctx, 22, self.RULE_condition)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 213
            self.conjunction()
            self.state = 218
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while _la==57:
                self.state = 214
                self.match(XdppParser.OR)
                self.state = 215
                self.conjunction()
                self.state = 220
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ConjunctionContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def negation(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.NegationContext)
            else:
                return self.getTypedRuleContext(XdppParser.NegationContext,i)


        def AND(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.AND)
            else:
                return self.getToken(XdppParser.AND, i)

        def getRuleIndex(self):
            return XdppParser.RULE_conjunction




    def conjunction(self):

        localctx = XdppParser.ConjunctionContext(self, self._ctx, self.state)
        self.enterRule(localctx, 24, self.RULE_conjunction)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 221
            self.negation()
            self.state = 226
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while _la==24:
                self.state = 222
                self.match(XdppParser.AND)
                self.state = 223
                self.negation()
                self.state = 228
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class NegationContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def comparison(self):
            return self.getTypedRuleContext(XdppParser.ComparisonContext,0)


        def condition(self):
            return self.getTypedRuleContext(XdppParser.ConditionContext,0)


        def NOT(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NOT)
            else:
                return self.getToken(XdppParser.NOT, i)

        def getRuleIndex(self):
            return XdppParser.RULE_negation




    def negation(self):

        localctx = XdppParser.NegationContext(self, self._ctx, self.state)
        self.enterRule(localctx, 26, self.RULE_negation)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 232
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while _la==55:
                self.state = 229
                self.match(XdppParser.NOT)
                self.state = 234
                self._errHandler.sync(self)
                _la = self._input.LA(1)

            self.state = 240
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 81, 82]:
                self.state = 235
                self.comparison()
                pass
            elif token in [6]:
                self.state = 236
                self.match(XdppParser.T__5)
                self.state = 237
                self.condition()
                self.state = 238
                self.match(XdppParser.T__6)
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ComparisonContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser


        def getRuleIndex(self):
            return XdppParser.RULE_comparison

     
        def copyFrom(self, ctx:ParserRuleContext):
            super().copyFrom(ctx)



    class FragmentTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def FRAGMENT(self):
            return self.getToken(XdppParser.FRAGMENT, 0)
        def FIRST(self):
            return self.getToken(XdppParser.FIRST, 0)
        def LATER(self):
            return self.getToken(XdppParser.LATER, 0)


    class MemberTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.subject = None # OperandContext
            self.copyFrom(ctx)

        def IN(self):
            return self.getToken(XdppParser.IN, 0)
        def operand(self):
            return self.getTypedRuleContext(XdppParser.OperandContext,0)

        def literal(self):
            return self.getTypedRuleContext(XdppParser.LiteralContext,0)

        def item(self):
            return self.getTypedRuleContext(XdppParser.ItemContext,0)

        def NOT(self):
            return self.getToken(XdppParser.NOT, 0)


    class FlagsTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.subject = None # OperandContext
            self.copyFrom(ctx)

        def HAS(self):
            return self.getToken(XdppParser.HAS, 0)
        def flags(self):
            return self.getTypedRuleContext(XdppParser.FlagsContext,0)

        def operand(self):
            return self.getTypedRuleContext(XdppParser.OperandContext,0)



    class PayloadTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def PAYLOAD(self):
            return self.getToken(XdppParser.PAYLOAD, 0)
        def AT(self):
            return self.getToken(XdppParser.AT, 0)
        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)
        def comparator(self):
            return self.getTypedRuleContext(XdppParser.ComparatorContext,0)

        def data(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.DataContext)
            else:
                return self.getTypedRuleContext(XdppParser.DataContext,i)

        def MASK(self):
            return self.getToken(XdppParser.MASK, 0)


    class WordTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.subject = None # OperandContext
            self.copyFrom(ctx)

        def operand(self):
            return self.getTypedRuleContext(XdppParser.OperandContext,0)



    class ValueTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.subject = None # OperandContext
            self.copyFrom(ctx)

        def comparator(self):
            return self.getTypedRuleContext(XdppParser.ComparatorContext,0)

        def item(self):
            return self.getTypedRuleContext(XdppParser.ItemContext,0)

        def operand(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.OperandContext)
            else:
                return self.getTypedRuleContext(XdppParser.OperandContext,i)




    def comparison(self):

        localctx = XdppParser.ComparisonContext(self, self._ctx, self.state)
        self.enterRule(localctx, 28, self.RULE_comparison)
        self._la = 0 # Token type
        try:
            self.state = 277
            self._errHandler.sync(self)
            la_ = self._interp.adaptivePredict(self._input,29,self._ctx)
            if la_ == 1:
                localctx = XdppParser.PayloadTestContext(self, localctx)
                self.enterOuterAlt(localctx, 1)
                self.state = 242
                self.match(XdppParser.PAYLOAD)
                self.state = 243
                self.match(XdppParser.AT)
                self.state = 244
                self.match(XdppParser.NUMBER)
                self.state = 245
                self.comparator()
                self.state = 246
                self.data()
                self.state = 249
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==53:
                    self.state = 247
                    self.match(XdppParser.MASK)
                    self.state = 248
                    self.data()


                pass

            elif la_ == 2:
                localctx = XdppParser.FragmentTestContext(self, localctx)
                self.enterOuterAlt(localctx, 2)
                self.state = 251
                self.match(XdppParser.FRAGMENT)
                self.state = 252
                _la = self._input.LA(1)
                if not(_la==39 or _la==49):
                    self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                pass

            elif la_ == 3:
                localctx = XdppParser.ValueTestContext(self, localctx)
                self.enterOuterAlt(localctx, 3)
                self.state = 253
                localctx.subject = self.operand()
                self.state = 254
                self.comparator()
                self.state = 255
                self.item()
                self.state = 260
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                while _la==11:
                    self.state = 256
                    self.match(XdppParser.T__10)
                    self.state = 257
                    self.operand()
                    self.state = 262
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)

                pass

            elif la_ == 4:
                localctx = XdppParser.MemberTestContext(self, localctx)
                self.enterOuterAlt(localctx, 4)
                self.state = 263
                localctx.subject = self.operand()
                self.state = 265
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==55:
                    self.state = 264
                    self.match(XdppParser.NOT)


                self.state = 267
                self.match(XdppParser.IN)
                self.state = 270
                self._errHandler.sync(self)
                token = self._input.LA(1)
                if token in [3]:
                    self.state = 268
                    self.literal()
                    pass
                elif token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 81]:
                    self.state = 269
                    self.item()
                    pass
                else:
                    raise NoViableAltException(self)

                pass

            elif la_ == 5:
                localctx = XdppParser.FlagsTestContext(self, localctx)
                self.enterOuterAlt(localctx, 5)
                self.state = 272
                localctx.subject = self.operand()
                self.state = 273
                self.match(XdppParser.HAS)
                self.state = 274
                self.flags()
                pass

            elif la_ == 6:
                localctx = XdppParser.WordTestContext(self, localctx)
                self.enterOuterAlt(localctx, 6)
                self.state = 276
                localctx.subject = self.operand()
                pass


        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ComparatorContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser


        def getRuleIndex(self):
            return XdppParser.RULE_comparator




    def comparator(self):

        localctx = XdppParser.ComparatorContext(self, self._ctx, self.state)
        self.enterRule(localctx, 30, self.RULE_comparator)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 279
            _la = self._input.LA(1)
            if not((((_la) & ~0x3f) == 0 and ((1 << _la) & 258048) != 0)):
                self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class OperandContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def DOTTED_NAME(self):
            return self.getToken(XdppParser.DOTTED_NAME, 0)

        def word(self):
            return self.getTypedRuleContext(XdppParser.WordContext,0)


        def getRuleIndex(self):
            return XdppParser.RULE_operand




    def operand(self):

        localctx = XdppParser.OperandContext(self, self._ctx, self.state)
        self.enterRule(localctx, 32, self.RULE_operand)
        try:
            self.state = 283
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [82]:
                self.enterOuterAlt(localctx, 1)
                self.state = 281
                self.match(XdppParser.DOTTED_NAME)
                pass
            elif token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 81]:
                self.enterOuterAlt(localctx, 2)
                self.state = 282
                self.word()
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class FlagsContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def name(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.NameContext)
            else:
                return self.getTypedRuleContext(XdppParser.NameContext,i)


        def getRuleIndex(self):
            return XdppParser.RULE_flags




    def flags(self):

        localctx = XdppParser.FlagsContext(self, self._ctx, self.state)
        self.enterRule(localctx, 34, self.RULE_flags)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 285
            self.name()
            self.state = 290
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while _la==11:
                self.state = 286
                self.match(XdppParser.T__10)
                self.state = 287
                self.name()
                self.state = 292
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class DataContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)

        def HEX(self):
            return self.getToken(XdppParser.HEX, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_data




    def data(self):

        localctx = XdppParser.DataContext(self, self._ctx, self.state)
        self.enterRule(localctx, 36, self.RULE_data)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 294
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            if _la==44:
                self.state = 293
                self.match(XdppParser.HEX)


            self.state = 296
            self.match(XdppParser.STRING)
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ActionContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser


        def getRuleIndex(self):
            return XdppParser.RULE_action

     
        def copyFrom(self, ctx:ParserRuleContext):
            super().copyFrom(ctx)



    class SteerActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def STEER(self):
            return self.getToken(XdppParser.STEER, 0)
        def CPUS(self):
            return self.getToken(XdppParser.CPUS, 0)
        def literal(self):
            return self.getTypedRuleContext(XdppParser.LiteralContext,0)

        def BY(self):
            return self.getToken(XdppParser.BY, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def QUEUE(self):
            return self.getToken(XdppParser.QUEUE, 0)
        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)


    class PlainActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def PASS(self):
            return self.getToken(XdppParser.PASS, 0)
        def DROP(self):
            return self.getToken(XdppParser.DROP, 0)
        def COUNT(self):
            return self.getToken(XdppParser.COUNT, 0)


    class RedirectActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def REDIRECT(self):
            return self.getToken(XdppParser.REDIRECT, 0)
        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)


    class CookieActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.sample = None # AmountContext
            self.hold = None # AmountContext
            self.copyFrom(ctx)

        def SYNCOOKIE(self):
            return self.getToken(XdppParser.SYNCOOKIE, 0)
        def ALWAYS(self):
            return self.getToken(XdppParser.ALWAYS, 0)
        def SAMPLE(self):
            return self.getToken(XdppParser.SAMPLE, 0)
        def HOLD(self):
            return self.getToken(XdppParser.HOLD, 0)
        def amount(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.AmountContext)
            else:
                return self.getTypedRuleContext(XdppParser.AmountContext,i)



    class RememberActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def FOR(self):
            return self.getToken(XdppParser.FOR, 0)
        def amount(self):
            return self.getTypedRuleContext(XdppParser.AmountContext,0)

        def BAN(self):
            return self.getToken(XdppParser.BAN, 0)
        def ADMIT(self):
            return self.getToken(XdppParser.ADMIT, 0)


    class BalanceActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def BALANCE(self):
            return self.getToken(XdppParser.BALANCE, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)




    def action(self):

        localctx = XdppParser.ActionContext(self, self._ctx, self.state)
        self.enterRule(localctx, 38, self.RULE_action)
        self._la = 0 # Token type
        try:
            self.state = 331
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [31, 34, 59]:
                localctx = XdppParser.PlainActionContext(self, localctx)
                self.enterOuterAlt(localctx, 1)
                self.state = 298
                _la = self._input.LA(1)
                if not((((_la) & ~0x3f) == 0 and ((1 << _la) & 576460771630776320) != 0)):
                    self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                pass
            elif token in [22, 28]:
                localctx = XdppParser.RememberActionContext(self, localctx)
                self.enterOuterAlt(localctx, 2)
                self.state = 299
                _la = self._input.LA(1)
                if not(_la==22 or _la==28):
                    self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                self.state = 300
                self.name()
                self.state = 301
                self.match(XdppParser.FOR)
                self.state = 302
                self.amount()
                pass
            elif token in [70]:
                localctx = XdppParser.CookieActionContext(self, localctx)
                self.enterOuterAlt(localctx, 3)
                self.state = 304
                self.match(XdppParser.SYNCOOKIE)
                self.state = 314
                self._errHandler.sync(self)
                token = self._input.LA(1)
                if token in [23]:
                    self.state = 305
                    self.match(XdppParser.ALWAYS)
                    pass
                elif token in [-1, 25, 33, 35, 45, 46, 48, 51, 52, 56, 58, 65, 66, 67, 71, 74]:
                    self.state = 308
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)
                    if _la==66:
                        self.state = 306
                        self.match(XdppParser.SAMPLE)
                        self.state = 307
                        localctx.sample = self.amount()


                    self.state = 312
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)
                    if _la==45:
                        self.state = 310
                        self.match(XdppParser.HOLD)
                        self.state = 311
                        localctx.hold = self.amount()


                    pass
                else:
                    raise NoViableAltException(self)

                pass
            elif token in [69]:
                localctx = XdppParser.SteerActionContext(self, localctx)
                self.enterOuterAlt(localctx, 4)
                self.state = 316
                self.match(XdppParser.STEER)
                self.state = 317
                self.match(XdppParser.CPUS)
                self.state = 318
                self.literal()
                self.state = 321
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==30:
                    self.state = 319
                    self.match(XdppParser.BY)
                    self.state = 320
                    self.name()


                self.state = 325
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==63:
                    self.state = 323
                    self.match(XdppParser.QUEUE)
                    self.state = 324
                    self.match(XdppParser.NUMBER)


                pass
            elif token in [64]:
                localctx = XdppParser.RedirectActionContext(self, localctx)
                self.enterOuterAlt(localctx, 5)
                self.state = 327
                self.match(XdppParser.REDIRECT)
                self.state = 328
                self.match(XdppParser.STRING)
                pass
            elif token in [27]:
                localctx = XdppParser.BalanceActionContext(self, localctx)
                self.enterOuterAlt(localctx, 6)
                self.state = 329
                self.match(XdppParser.BALANCE)
                self.state = 330
                self.name()
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class MeterContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser
            self.rate = None # AmountContext
            self.period = None # NameContext
            self.burst = None # AmountContext
            self.window = None # AmountContext

        def amount(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.AmountContext)
            else:
                return self.getTypedRuleContext(XdppParser.AmountContext,i)


        def PORTS(self):
            return self.getToken(XdppParser.PORTS, 0)

        def IN(self):
            return self.getToken(XdppParser.IN, 0)

        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)


        def PER(self):
            return self.getToken(XdppParser.PER, 0)

        def meterKey(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.MeterKeyContext)
            else:
                return self.getTypedRuleContext(XdppParser.MeterKeyContext,i)


        def TRACK(self):
            return self.getToken(XdppParser.TRACK, 0)

        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def BURST(self):
            return self.getToken(XdppParser.BURST, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_meter




    def meter(self):

        localctx = XdppParser.MeterContext(self, self._ctx, self.state)
        self.enterRule(localctx, 40, self.RULE_meter)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 333
            localctx.rate = self.amount()
            self.state = 343
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [9]:
                self.state = 334
                self.match(XdppParser.T__8)
                self.state = 335
                localctx.period = self.name()
                self.state = 338
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==29:
                    self.state = 336
                    self.match(XdppParser.BURST)
                    self.state = 337
                    localctx.burst = self.amount()


                pass
            elif token in [62]:
                self.state = 340
                self.match(XdppParser.PORTS)
                self.state = 341
                self.match(XdppParser.IN)
                self.state = 342
                localctx.window = self.amount()
                pass
            else:
                raise NoViableAltException(self)

            self.state = 354
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            if _la==61:
                self.state = 345
                self.match(XdppParser.PER)
                self.state = 346
                self.meterKey()
                self.state = 351
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                while _la==8:
                    self.state = 347
                    self.match(XdppParser.T__7)
                    self.state = 348
                    self.meterKey()
                    self.state = 353
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)



            self.state = 358
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            if _la==73:
                self.state = 356
                self.match(XdppParser.TRACK)
                self.state = 357
                self.match(XdppParser.NUMBER)


        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class MeterKeyContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)


        def NUMBER(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NUMBER)
            else:
                return self.getToken(XdppParser.NUMBER, i)

        def getRuleIndex(self):
            return XdppParser.RULE_meterKey




    def meterKey(self):

        localctx = XdppParser.MeterKeyContext(self, self._ctx, self.state)
        self.enterRule(localctx, 42, self.RULE_meterKey)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 360
            self.name()
            self.state = 367
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            if _la==9:
                self.state = 361
                self.match(XdppParser.T__8)
                self.state = 362
                self.match(XdppParser.NUMBER)
                self.state = 365
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==9:
                    self.state = 363
                    self.match(XdppParser.T__8)
                    self.state = 364
                    self.match(XdppParser.NUMBER)




        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class AmountContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def QUANTITY(self):
            return self.getToken(XdppParser.QUANTITY, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_amount




    def amount(self):

        localctx = XdppParser.AmountContext(self, self._ctx, self.state)
        self.enterRule(localctx, 44, self.RULE_amount)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 369
            _la = self._input.LA(1)
            if not(_la==77 or _la==80):
                self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class VerdictContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def PASS(self):
            return self.getToken(XdppParser.PASS, 0)

        def DROP(self):
            return self.getToken(XdppParser.DROP, 0)

        def FORWARD(self):
            return self.getToken(XdppParser.FORWARD, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_verdict




    def verdict(self):

        localctx = XdppParser.VerdictContext(self, self._ctx, self.state)
        self.enterRule(localctx, 46, self.RULE_verdict)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 371
            _la = self._input.LA(1)
            if not((((_la) & ~0x3f) == 0 and ((1 << _la) & 576462968506548224) != 0)):
                self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class StepContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser


        def getRuleIndex(self):
            return XdppParser.RULE_step

     
        def copyFrom(self, ctx:ParserRuleContext):
            super().copyFrom(ctx)



    class AddStepContext(StepContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StepContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def ADD(self):
            return self.getToken(XdppParser.ADD, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def item(self):
            return self.getTypedRuleContext(XdppParser.ItemContext,0)

        def FOR(self):
            return self.getToken(XdppParser.FOR, 0)
        def amount(self):
            return self.getTypedRuleContext(XdppParser.AmountContext,0)



    class ExpectStepContext(StepContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StepContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def packet(self):
            return self.getTypedRuleContext(XdppParser.PacketContext,0)

        def verdict(self):
            return self.getTypedRuleContext(XdppParser.VerdictContext,0)

        def TIMES(self):
            return self.getToken(XdppParser.TIMES, 0)
        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)
        def BY(self):
            return self.getToken(XdppParser.BY, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)



    class WaitStepContext(StepContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StepContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def WAIT(self):
            return self.getToken(XdppParser.WAIT, 0)
        def amount(self):
            return self.getTypedRuleContext(XdppParser.AmountContext,0)




    def step(self):

        localctx = XdppParser.StepContext(self, self._ctx, self.state)
        self.enterRule(localctx, 48, self.RULE_step)
        self._la = 0 # Token type
        try:
            self.state = 393
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [21]:
                localctx = XdppParser.AddStepContext(self, localctx)
                self.enterOuterAlt(localctx, 1)
                self.state = 373
                self.match(XdppParser.ADD)
                self.state = 374
                self.name()
                self.state = 375
                self.item()
                self.state = 378
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==40:
                    self.state = 376
                    self.match(XdppParser.FOR)
                    self.state = 377
                    self.amount()


                pass
            elif token in [75]:
                localctx = XdppParser.WaitStepContext(self, localctx)
                self.enterOuterAlt(localctx, 2)
                self.state = 380
                self.match(XdppParser.WAIT)
                self.state = 381
                self.amount()
                pass
            elif token in [77, 81]:
                localctx = XdppParser.ExpectStepContext(self, localctx)
                self.enterOuterAlt(localctx, 3)
                self.state = 382
                self.packet()
                self.state = 385
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==72:
                    self.state = 383
                    self.match(XdppParser.TIMES)
                    self.state = 384
                    self.match(XdppParser.NUMBER)


                self.state = 387
                self.match(XdppParser.T__17)
                self.state = 388
                self.verdict()
                self.state = 391
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==30:
                    self.state = 389
                    self.match(XdppParser.BY)
                    self.state = 390
                    self.name()


                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class PacketContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser
            self.protocol = None # Token

        def endpoint(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.EndpointContext)
            else:
                return self.getTypedRuleContext(XdppParser.EndpointContext,i)


        def NAME(self):
            return self.getToken(XdppParser.NAME, 0)

        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def detail(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.DetailContext)
            else:
                return self.getTypedRuleContext(XdppParser.DetailContext,i)


        def getRuleIndex(self):
            return XdppParser.RULE_packet




    def packet(self):

        localctx = XdppParser.PacketContext(self, self._ctx, self.state)
        self.enterRule(localctx, 50, self.RULE_packet)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 395
            localctx.protocol = self._input.LT(1)
            _la = self._input.LA(1)
            if not(_la==77 or _la==81):
                localctx.protocol = self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
            self.state = 396
            self.endpoint()
            self.state = 397
            self.match(XdppParser.T__15)
            self.state = 398
            self.endpoint()
            self.state = 402
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while ((((_la - 39)) & ~0x3f) == 0 and ((1 << (_la - 39)) & 4672960070665) != 0):
                self.state = 399
                self.detail()
                self.state = 404
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class EndpointContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def address(self):
            return self.getTypedRuleContext(XdppParser.AddressContext,0)


        def IPV6(self):
            return self.getToken(XdppParser.IPV6, 0)

        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_endpoint




    def endpoint(self):

        localctx = XdppParser.EndpointContext(self, self._ctx, self.state)
        self.enterRule(localctx, 52, self.RULE_endpoint)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 409
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [78, 79]:
                self.state = 405
                self.address()
                pass
            elif token in [19]:
                self.state = 406
                self.match(XdppParser.T__18)
                self.state = 407
                self.match(XdppParser.IPV6)
                self.state = 408
                self.match(XdppParser.T__19)
                pass
            else:
                raise NoViableAltException(self)

            self.state = 413
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            if _la==2:
                self.state = 411
                self.match(XdppParser.T__1)
                self.state = 412
                self.match(XdppParser.NUMBER)


        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class DetailContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def PAYLOAD(self):
            return self.getToken(XdppParser.PAYLOAD, 0)

        def data(self):
            return self.getTypedRuleContext(XdppParser.DataContext,0)


        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def REDIRECT(self):
            return self.getToken(XdppParser.REDIRECT, 0)

        def FRAGMENT(self):
            return self.getToken(XdppParser.FRAGMENT, 0)

        def FIRST(self):
            return self.getToken(XdppParser.FIRST, 0)

        def LATER(self):
            return self.getToken(XdppParser.LATER, 0)

        def NAME(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NAME)
            else:
                return self.getToken(XdppParser.NAME, i)

        def getRuleIndex(self):
            return XdppParser.RULE_detail




    def detail(self):

        localctx = XdppParser.DetailContext(self, self._ctx, self.state)
        self.enterRule(localctx, 54, self.RULE_detail)
        self._la = 0 # Token type
        try:
            self.state = 430
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [60]:
                self.enterOuterAlt(localctx, 1)
                self.state = 415
                self.match(XdppParser.PAYLOAD)
                self.state = 416
                self.data()
                pass
            elif token in [77]:
                self.enterOuterAlt(localctx, 2)
                self.state = 417
                self.match(XdppParser.NUMBER)
                pass
            elif token in [64]:
                self.enterOuterAlt(localctx, 3)
                self.state = 418
                self.match(XdppParser.REDIRECT)
                pass
            elif token in [42]:
                self.enterOuterAlt(localctx, 4)
                self.state = 419
                self.match(XdppParser.FRAGMENT)
                pass
            elif token in [39]:
                self.enterOuterAlt(localctx, 5)
                self.state = 420
                self.match(XdppParser.FIRST)
                pass
            elif token in [49]:
                self.enterOuterAlt(localctx, 6)
                self.state = 421
                self.match(XdppParser.LATER)
                pass
            elif token in [81]:
                self.enterOuterAlt(localctx, 7)
                self.state = 422
                self.match(XdppParser.NAME)
                self.state = 427
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                while _la==11:
                    self.state = 423
                    self.match(XdppParser.T__10)
                    self.state = 424
                    self.match(XdppParser.NAME)
                    self.state = 429
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)

                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class NameContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def word(self):
            return self.getTypedRuleContext(XdppParser.WordContext,0)


        def NOT(self):
            return self.getToken(XdppParser.NOT, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_name




    def name(self):

        localctx = XdppParser.NameContext(self, self._ctx, self.state)
        self.enterRule(localctx, 56, self.RULE_name)
        try:
            self.state = 434
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 81]:
                self.enterOuterAlt(localctx, 1)
                self.state = 432
                self.word()
                pass
            elif token in [55]:
                self.enterOuterAlt(localctx, 2)
                self.state = 433
                self.match(XdppParser.NOT)
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class WordContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def NAME(self):
            return self.getToken(XdppParser.NAME, 0)

        def ADD(self):
            return self.getToken(XdppParser.ADD, 0)

        def ADMIT(self):
            return self.getToken(XdppParser.ADMIT, 0)

        def ALWAYS(self):
            return self.getToken(XdppParser.ALWAYS, 0)

        def AND(self):
            return self.getToken(XdppParser.AND, 0)

        def ASSERT(self):
            return self.getToken(XdppParser.ASSERT, 0)

        def AT(self):
            return self.getToken(XdppParser.AT, 0)

        def BALANCE(self):
            return self.getToken(XdppParser.BALANCE, 0)

        def BAN(self):
            return self.getToken(XdppParser.BAN, 0)

        def BURST(self):
            return self.getToken(XdppParser.BURST, 0)

        def BY(self):
            return self.getToken(XdppParser.BY, 0)

        def COUNT(self):
            return self.getToken(XdppParser.COUNT, 0)

        def CPUS(self):
            return self.getToken(XdppParser.CPUS, 0)

        def DEFAULT(self):
            return self.getToken(XdppParser.DEFAULT, 0)

        def DROP(self):
            return self.getToken(XdppParser.DROP, 0)

        def DYNAMIC(self):
            return self.getToken(XdppParser.DYNAMIC, 0)

        def EXCEPT(self):
            return self.getToken(XdppParser.EXCEPT, 0)

        def FIELD(self):
            return self.getToken(XdppParser.FIELD, 0)

        def FILE(self):
            return self.getToken(XdppParser.FILE, 0)

        def FIRST(self):
            return self.getToken(XdppParser.FIRST, 0)

        def FOR(self):
            return self.getToken(XdppParser.FOR, 0)

        def FORWARD(self):
            return self.getToken(XdppParser.FORWARD, 0)

        def FRAGMENT(self):
            return self.getToken(XdppParser.FRAGMENT, 0)

        def HAS(self):
            return self.getToken(XdppParser.HAS, 0)

        def HEX(self):
            return self.getToken(XdppParser.HEX, 0)

        def HOLD(self):
            return self.getToken(XdppParser.HOLD, 0)

        def IF(self):
            return self.getToken(XdppParser.IF, 0)

        def IN(self):
            return self.getToken(XdppParser.IN, 0)

        def INCLUDE(self):
            return self.getToken(XdppParser.INCLUDE, 0)

        def LATER(self):
            return self.getToken(XdppParser.LATER, 0)

        def LENIENT(self):
            return self.getToken(XdppParser.LENIENT, 0)

        def LET(self):
            return self.getToken(XdppParser.LET, 0)

        def LOG(self):
            return self.getToken(XdppParser.LOG, 0)

        def MASK(self):
            return self.getToken(XdppParser.MASK, 0)

        def MIN(self):
            return self.getToken(XdppParser.MIN, 0)

        def NOTRACK(self):
            return self.getToken(XdppParser.NOTRACK, 0)

        def OR(self):
            return self.getToken(XdppParser.OR, 0)

        def OVER(self):
            return self.getToken(XdppParser.OVER, 0)

        def PASS(self):
            return self.getToken(XdppParser.PASS, 0)

        def PAYLOAD(self):
            return self.getToken(XdppParser.PAYLOAD, 0)

        def PER(self):
            return self.getToken(XdppParser.PER, 0)

        def PORTS(self):
            return self.getToken(XdppParser.PORTS, 0)

        def QUEUE(self):
            return self.getToken(XdppParser.QUEUE, 0)

        def REDIRECT(self):
            return self.getToken(XdppParser.REDIRECT, 0)

        def RULE(self):
            return self.getToken(XdppParser.RULE, 0)

        def SAMPLE(self):
            return self.getToken(XdppParser.SAMPLE, 0)

        def SET(self):
            return self.getToken(XdppParser.SET, 0)

        def SIZE(self):
            return self.getToken(XdppParser.SIZE, 0)

        def STEER(self):
            return self.getToken(XdppParser.STEER, 0)

        def SYNCOOKIE(self):
            return self.getToken(XdppParser.SYNCOOKIE, 0)

        def TEST(self):
            return self.getToken(XdppParser.TEST, 0)

        def TIMES(self):
            return self.getToken(XdppParser.TIMES, 0)

        def TRACK(self):
            return self.getToken(XdppParser.TRACK, 0)

        def UNDER(self):
            return self.getToken(XdppParser.UNDER, 0)

        def WAIT(self):
            return self.getToken(XdppParser.WAIT, 0)

        def WHERE(self):
            return self.getToken(XdppParser.WHERE, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_word




    def word(self):

        localctx = XdppParser.WordContext(self, self._ctx, self.state)
        self.enterRule(localctx, 58, self.RULE_word)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 436
            _la = self._input.LA(1)
            if not(((((_la - 21)) & ~0x3f) == 0 and ((1 << (_la - 21)) & 1224979081464905727) != 0)):
                self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx





