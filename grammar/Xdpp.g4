// The policy language. Keywords are contextual: `name` accepts every one of them.
// Tokens are loose on purpose (10.0.0, 1.5s), so that the checker can say what to write.
grammar Xdpp;

options { caseInsensitive = true; }

policy     : statement* EOF ;
lonePacket : packet EOF ;

statement
    : INCLUDE STRING                                                  # include
    | SET name '=' setExpression                                      # staticSet
    | DYNAMIC SET name (SIZE NUMBER)?                                 # dynamicSet
    | LET name '=' condition                                          # let
    | RULE name ':' action (IF condition)? ((OVER | UNDER) meter)? LOG?  # namedRule
    | DEFAULT (PASS | DROP) LOG?                                      # default
    | NOTRACK IF condition                                            # notrack
    | TRACK REPLIES NUMBER                                            # trackReplies
    | ASSERT STRING ':' verdict (IF condition)?                       # assertion
    | TEST STRING '{' step* '}'                                       # test
    ;

// Sets

setExpression : setTerm (operators+=('+' | EXCEPT) setTerm)* ;
setTerm       : listFile | literal | '(' setExpression ')' | name ;
literal       : '{' (item ','?)* '}' ;
item          : address ('/' NUMBER | '-' address)? | NUMBER ('-' NUMBER)? | name ;
address       : IPV4 | IPV6 ;

listFile   : FILE STRING listOption* ;
listOption : FIELD key=(STRING | NUMBER) | WHERE listFilter (AND listFilter)* | MIN NUMBER | LENIENT ;
listFilter : key=(STRING | NUMBER) comparator (STRING | '-'? (NUMBER | IPV4) | name) ;

// Conditions

condition   : conjunction (OR conjunction)* ;
conjunction : negation (AND negation)* ;
negation    : NOT* (comparison | '(' condition ')') ;
comparison
    : PAYLOAD AT NUMBER comparator data (MASK data)?                  # payloadTest
    | PAYLOAD CONTAINS data (NOCASE (WITHIN NUMBER)? | WITHIN NUMBER NOCASE?)?  # searchTest
    | FRAGMENT (FIRST | LATER)                                        # fragmentTest
    | subject=operand comparator item ('|' operand)*                  # valueTest
    | subject=operand NOT? IN (literal | item)                        # memberTest
    | subject=operand HAS flags                                       # flagsTest
    | subject=operand                                                 # wordTest
    ;
comparator : '==' | '!=' | '<' | '<=' | '>' | '>=' ;
operand    : DOTTED_NAME | word ;
flags      : name ('|' name)* ;
data       : HEX? STRING ;

// Actions and meters

action
    : (PASS | DROP | COUNT)                                           # plainAction
    | (BAN | ADMIT) name FOR amount                                   # rememberAction
    | SYNCOOKIE (ALWAYS | (SAMPLE sample=amount)? (HOLD hold=amount)?)  # cookieAction
    | SYNPROXY (MSS mss=NUMBER (WSCALE wscale=NUMBER)? | WSCALE wscale=NUMBER (MSS mss=NUMBER)?)?  # proxyAction
    | STEER CPUS literal (BY name)? (QUEUE NUMBER)?                   # steerAction
    | REDIRECT STRING                                                 # redirectAction
    | BALANCE name (VIA kind=NAME NUMBER? (option=NAME item)?)?       # balanceAction
    ;

meter    : rate=amount ('/' period=name (BURST burst=amount)? | PORTS IN window=amount)
           (PER meterKey (',' meterKey)*)? (TRACK NUMBER)? ;
meterKey : name ('/' NUMBER ('/' NUMBER)?)? ;
amount   : NUMBER | QUANTITY ;
verdict  : PASS | DROP | FORWARD ;

// Tests

step
    : ADD name item (FOR amount)?                                     # addStep
    | WAIT amount                                                     # waitStep
    | packet (TIMES NUMBER)? '=>' verdict (BY name)?                  # expectStep
    ;
packet   : protocol=(NAME | NUMBER) endpoint '>' endpoint detail* ;
endpoint : (address | '[' IPV6 ']') (':' NUMBER)? ;
// The checker sorts out the words: `ttl 3`, `syn|ack`, `type echo-reply`, `fragment first`.
detail   : PAYLOAD data | NUMBER | MSS | REDIRECT | FRAGMENT | FIRST | LATER | NAME ('|' NAME)* ;

name : word | NOT ;
word
    : NAME | ADD | ADMIT | ALWAYS | AND | ASSERT | AT | BALANCE | BAN | BURST | BY | COUNT | CPUS
    | DEFAULT | DROP | DYNAMIC | EXCEPT | FIELD | FILE | FIRST | FOR | FORWARD | FRAGMENT | HAS
    | HEX | HOLD | IF | IN | INCLUDE | LATER | LENIENT | LET | LOG | MASK | MIN | MSS | NOTRACK | OR
    | OVER | PASS | PAYLOAD | PER | PORTS | QUEUE | REDIRECT | REPLIES | RULE | SAMPLE | SET | SIZE
    | STEER | SYNCOOKIE | SYNPROXY | TEST | TIMES | TRACK | UNDER | WAIT | WHERE | WSCALE
    | CONTAINS | NOCASE | WITHIN | VIA
    ;

ADD : 'add' ;            ADMIT : 'admit' ;        ALWAYS : 'always' ;      AND : 'and' ;
ASSERT : 'assert' ;      AT : 'at' ;              BALANCE : 'balance' ;    BAN : 'ban' ;
BURST : 'burst' ;        BY : 'by' ;              COUNT : 'count' ;        CPUS : 'cpus' ;
DEFAULT : 'default' ;    DROP : 'drop' ;          DYNAMIC : 'dynamic' ;    EXCEPT : 'except' ;
FIELD : 'field' ;        FILE : 'file' ;          FIRST : 'first' ;        FOR : 'for' ;
FORWARD : 'forward' ;    FRAGMENT : 'fragment' ;  HAS : 'has' ;            HEX : 'hex' ;
HOLD : 'hold' ;          IF : 'if' ;              IN : 'in' ;              INCLUDE : 'include' ;
LATER : 'later' ;        LENIENT : 'lenient' ;    LET : 'let' ;            LOG : 'log' ;
MASK : 'mask' ;          MIN : 'min' ;            MSS : 'mss' ;            NOT : 'not' ;
NOTRACK : 'notrack' ;    OR : 'or' ;              OVER : 'over' ;          PASS : 'pass' ;
PAYLOAD : 'payload' ;    PER : 'per' ;            PORTS : 'ports' ;        QUEUE : 'queue' ;
REDIRECT : 'redirect' ;  REPLIES : 'replies' ;    RULE : 'rule' ;          SAMPLE : 'sample' ;
SET : 'set' ;            SIZE : 'size' ;          STEER : 'steer' ;        SYNCOOKIE : 'syncookie' ;
SYNPROXY : 'synproxy' ;  TEST : 'test' ;          TIMES : 'times' ;        TRACK : 'track' ;
UNDER : 'under' ;        WAIT : 'wait' ;          WHERE : 'where' ;        WSCALE : 'wscale' ;
CONTAINS : 'contains' ;  NOCASE : 'nocase' ;      WITHIN : 'within' ;      VIA : 'via' ;

NUMBER      : DIGIT+ | '0x' HEX_DIGIT+ ;
IPV4        : DIGIT+ ('.' DIGIT+)+ ;
IPV6        : HEX_DIGIT* ':' HEX_DIGIT* ':' (HEX_DIGIT | [:.])* ;
QUANTITY    : DIGIT+ ('.' DIGIT+)? [a-z] [a-z0-9]* ;
NAME        : [a-z] [a-z0-9_-]* ;
DOTTED_NAME : NAME ('.' [a-z0-9_-]+)+ ;
STRING      : '"' (~["\\\n] | '\\' ~[\n])* '"' ;

COMMENT : '#' ~[\n]* -> channel(HIDDEN) ;
SPACE   : [ \t\n\f\u00A0\uFEFF]+ -> skip ;

// Nothing is dropped in the lexer: the parser trips on these, and says why.
OPEN_STRING : '"' (~["\\\n] | '\\' ~[\n])* '\\'? ;
STRAY       : '&&' | '||' | '//' | '/*' | '<>' | . ;

fragment DIGIT     : [0-9] ;
fragment HEX_DIGIT : [0-9a-f] ;
